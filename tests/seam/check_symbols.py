#!/usr/bin/python3
"""Fails when the given archives reach past the seam (src/io/io.h) or keep a writable global.

Either would make a simulated run depend on more than its seed.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Functions whose result depends on their arguments alone. Libraries appear only
# with the entry points that take our allocator, or that keep no memory between calls.
PURE = re.compile(
    r"""
    (__)?(mem(chr|cmp|cpy|mem|move|rchr|set)|v?snprintf)(_chk)? | bcmp | bsearch | qsort(_r)?
  | str(chr|cmp|cspn|len|ncmp|nlen|pbrk|rchr|spn|str) | strerrordesc_np | strto(d|f|ld)
  | crc32_iscsi | XXH3_(64|128)bits(_withSeed)?
  | LZ4F_(create(C|Dec)ompressionContext_advanced|free(C|Dec)ompressionContext)
  | LZ4F_(compress(Begin|Update|End|FrameBound)|decompress|getErrorName|isError)
  | ZSTD_(create[CD]Ctx_advanced|free[CD]Ctx|[CD]Ctx_setParameter)
  | ZSTD_(compressBound|compressCCtx|decompressStream|getErrorCode|getErrorName|isError)
  | ZSTD_(CCtx_setPledgedSrcSize|compressStream2|sizeof_CCtx)
  | (de|in)flate(Bound|End|Init2_|Reset)?
  | snappy_(compress|max_compressed_length|uncompress|uncompressed_length)
  | pcre2_(general_context|compile_context|match_context|match_data)_(create|free)_8
  | pcre2_(compile|code_free|dfa_match|get_error_message|get_ovector_pointer)_8
  | pcre2_set_(callout|heap_limit|newline|parens_nest_limit)_8 | pcre2_(match|pattern_info)_8
  | pcre2_set_compile_extra_options_8
  | SHA256 | HMAC | MD5(_(Init|Update|Final))? | EVP_(sha256|EncodeBlock|DecodeBase64)
  | EVP_(sha384|sha512|Digest) | PKCS5_PBKDF2_HMAC | CRYPTO_memcmp | OPENSSL_cleanse
    # A signature is checked within one job, which frees all of these and draws no entropy.
  | BN_(bin2bn|free) | RSA_(new|free|set0_key|verify|verify_pss_mgf1) | ERR_clear_error
  | EC_KEY_(new_by_curve_name|free|set_public_key_affine_coordinates)
  | ECDSA_(SIG_(new|free|set0)|do_verify)
  | XML_(ParserCreate_MM|ParserFree|Parse|StopParser|Set(HashSalt|UserData|\w+Handler))
  | llhttp_\w+
  | json_(array|object|string)\w* | json_(integer|real)(_value)? | json_(true|false|null|sprintf)
  | json_(pack|loadb|(load|dump)_callback|(deep_)?copy|equal|delete|set_alloc_funcs)
    # What the compiler itself refers to.
  | __stack_chk_(fail|guard) | __tls_get_addr | _GLOBAL_OFFSET_TABLE_ | __u?(div|mod)ti3
  | __aarch64_(cas|swp|ld)\w+
    """,
    re.VERBOSE,
)

EXCEPTIONS = {
    # A failed check ends the process.
    "src/base/check.c": {"abort", "fprintf", "__fprintf_chk", "stderr"},
    # The scheduler sets it at the start of every turn.
    "src/base/memory.c": {"current_allocator"},
}

FORBIDDEN_INSTRUCTION = re.compile(r"\t(syscall|rdtscp?|rdrand|rdseed|svc)[lq]?\b|CNTVCT_EL0")


class Symbol(NamedTuple):
    source: str
    name: str
    kind: str  # nm's letter
    section: str

    @property
    def is_undefined(self) -> bool:
        return self.section == "*UND*"

    @property
    def is_writable(self) -> bool:
        return self.kind in "bBdDCV" and not self.section.startswith((".data.rel.ro", ".rodata"))


def output_of(*command: str) -> list[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def source_of(archive: str, member: str) -> str:
    return str(Path(archive).parent / re.sub(r"(\.pic)?\.o$", ".c", member))


def read_symbols(archive: str) -> Iterator[Symbol]:
    for line in output_of("llvm-nm-19", "--format=sysv", "--print-file-name", archive):
        fields = [field.strip() for field in line.split("|")]
        if len(fields) == 7:
            _, member, name = fields[0].split(":")
            yield Symbol(source_of(archive, member), name.strip(), fields[2], fields[6])


def symbol_breaches(symbols: list[Symbol]) -> Iterator[str]:
    ours = {each.name for each in symbols if each.kind.isupper() and not each.is_undefined}
    for symbol in symbols:
        if symbol.name in EXCEPTIONS.get(symbol.source, ()):
            continue
        if symbol.is_writable:
            yield f"{symbol.source}: keeps the writable global {symbol.name}"
        elif symbol.is_undefined and symbol.name not in ours and not PURE.fullmatch(symbol.name):
            yield f"{symbol.source}: uses {symbol.name}"


def instruction_breaches(archive: str) -> Iterator[str]:
    source = archive
    for line in output_of("llvm-objdump-19", "--disassemble", "--no-show-raw-insn", archive):
        if member := re.search(r"\((.+)\):\tfile format", line):
            source = source_of(archive, member[1])
        elif FORBIDDEN_INSTRUCTION.search(line):
            yield f"{source}: enters the kernel or reads the processor's clock or entropy"


def main(archives: list[str]) -> int:
    symbols = [symbol for archive in archives for symbol in read_symbols(archive)]
    if not symbols:
        print("found no symbols to check")
        return 1
    breaches = set(symbol_breaches(symbols))
    for archive in archives:
        breaches.update(instruction_breaches(archive))
    for breach in sorted(breaches):
        print(breach)
    if breaches:
        print("Go through src/io/io.h, or add a pure function to tests/seam/check_symbols.py.")
        return 1
    print(f"{len(symbols)} symbols in {len(archives)} archives keep to the seam")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
