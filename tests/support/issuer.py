"""An OpenID provider on loopback, whose keys and signatures the openssl command makes."""

import base64
import hashlib
import http.server
import json
import ssl
import subprocess
import threading
import time
import uuid
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support.broker import HOST, free_port

CURVES = {"ES256": ("P-256", 32), "ES384": ("P-384", 48), "ES512": ("P-521", 66)}
ALGORITHMS = [family + bits for family in ("RS", "PS", "ES") for bits in ("256", "384", "512")]


def encode(value):
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def openssl(*words, input=b""):
    command = ["openssl", *map(str, words)]
    return subprocess.run(command, input=input, capture_output=True, check=True).stdout


class Key:
    """For one of CURVES, or else for every RSA algorithm."""

    def __init__(self, path, algorithm="RS256"):
        self.path, self.id = path, path.name
        curve, self.size = CURVES.get(algorithm, (None, None))
        kind = ["EC", "-pkeyopt", f"ec_paramgen_curve:{curve}"] if curve else ["RSA"]
        openssl("genpkey", "-algorithm", *kind, "-out", path)
        public = openssl("pkey", "-in", path, "-pubout", "-outform", "DER")
        if curve:
            x, y = public[-2 * self.size : -self.size], public[-self.size :]
            self.published = {"kty": "EC", "crv": curve, "x": encode(x), "y": encode(y)}
        else:
            # 256 bytes of modulus, and then the exponent with its tag and length.
            self.published = {"kty": "RSA", "n": encode(public[-261:-5]), "e": encode(public[-3:])}
        self.published |= {"kid": self.id, "use": "sig"}

    def public_pem(self):
        return openssl("pkey", "-in", self.path, "-pubout")

    def sign(self, text, algorithm):
        padding = ["-sigopt", "rsa_padding_mode:pss", "-sigopt", "rsa_pss_saltlen:digest"]
        flags = [f"-sha{algorithm[2:]}", "-sign", self.path, *(padding * (algorithm[0] == "P"))]
        signature = openssl("dgst", *flags, input=text.encode())
        if algorithm not in CURVES:
            return signature
        lines = openssl("asn1parse", "-inform", "DER", input=signature).decode().splitlines()
        return b"".join(int(line.split(":")[-1], 16).to_bytes(self.size) for line in lines[1:])


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server
        if self.path == "/keys":
            self.answer({"keys": [key.published for key in issuer.keys]})
        elif self.path.startswith("/authorize?"):
            self.authorize(dict(parse_qsl(urlsplit(self.path).query)))
        else:
            found = {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"}
            found["authorization_endpoint"] = f"{issuer.url}/authorize?tenant=own"
            self.answer(found | {"token_endpoint": issuer.token_url})

    def authorize(self, asked):
        """Whoever comes is the issuer's `visitor`."""
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        back = {"code": f"{uuid.uuid4().hex} +&", "state": asked["state"]}
        self.server.codes[back["code"]] = asked
        self.send_response(302)
        self.send_header("Location", f"{asked['redirect_uri']}?{urlencode(back)}")
        self.end_headers()

    def redeem(self, form):
        issuer = self.server
        asked = issuer.codes.pop(form["code"], {})
        client = [form.get("client_id"), None]
        if login := self.headers["Authorization"]:
            client = [*map(unquote, base64.b64decode(login.split()[1]).decode().split(":"))]
        challenge = encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        given = [challenge, form["redirect_uri"], *client]
        wanted = [asked.get(name) for name in ("code_challenge", "redirect_uri", "client_id")]
        if given != [*wanted, issuer.client_secret]:
            self.answer({"error": "invalid_grant"}, 400)
            return
        tokens = {"access_token": issuer.token(issuer.visitor, groups=["team"])}
        self.answer(tokens | {"id_token": issuer.token(issuer.visitor, aud=client[0])})

    def do_POST(self):
        """In the client credentials grant, the client's id is the subject."""
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if form.get("grant_type") == "authorization_code":
            self.redeem(form)
            return
        client = base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":")[0]
        self.answer({"access_token": self.server.token(client), "token_type": "Bearer"})

    def answer(self, document, status=200):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Issuer(http.server.ThreadingHTTPServer):
    """Serves for the length of a `with` block, by https if it has a certificate.

    It publishes `keys` and signs with the first. Tokens last `lifetime` seconds.
    """

    def __init__(self, keys, certificate=None):
        super().__init__((HOST, free_port()), Handler)
        self.keys = keys
        self.lifetime = 3600
        self.issued = []
        self.visitor, self.client_secret, self.codes = "ada", None, {}
        self.url = f"http{'s' if certificate else ''}://{HOST}:{self.server_port}"
        self.discovery_url = f"{self.url}/.well-known/openid-configuration"
        self.token_url = f"{self.url}/token"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.cert, certificate.key)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def unsigned(self, subject, header, **claims):
        now = int(time.time())
        usual = {"iss": self.url, "aud": "redpanda", "iat": now, "exp": now + self.lifetime}
        return f"{encode(header)}.{encode(usual | {'sub': subject} | claims)}"

    def token(self, subject, key=None, algorithm="RS256", key_id=None, **claims):
        key = key or self.keys[0]
        text = self.unsigned(subject, {"alg": algorithm, "kid": key_id or key.id}, **claims)
        self.issued.append(f"{text}.{encode(key.sign(text, algorithm))}")
        return self.issued[-1]

    def bad_tokens(self, subject, unpublished_key):
        """Malformed, forged, expired, and meant for another service."""
        return [
            "nonsense",
            self.token(subject, unpublished_key, key_id=self.keys[0].id),
            self.token(subject, exp=int(time.time()) - 60),
            self.token(subject, aud="other"),
        ]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
