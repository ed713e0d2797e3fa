/* The first inputs of the targets whose inputs are JSON. They have ' for ", and ~ for a zero byte.
 */
#pragma once

#include <stddef.h>

static const char *const avro_seeds[] = {
    "{'type':'record','name':'a.L','fields':[{'name':'v','type':'int','default':1,"
    "'aliases':['w']},{'name':'next','type':['null','L'],'default':null}]}\n"
    "{'type':'record','name':'M','aliases':['a.L'],'fields':[{'name':'v','type':'long',"
    "'order':'ignore'},{'name':'next','type':['M','null'],'doc':'\\u00e9\\ud834\\udd1e'}]}\n"
    "{'next':{'v':2}}\n\2\2\4~",
    "[{'type':'enum','name':'E','namespace':'b','symbols':['A','B'],'default':'A'},"
    "{'type':'fixed','name':'F','size':2,'logicalType':'decimal','precision':3,'scale':1},"
    "'float','bytes']\n{'type':'array','items':['b.E',{'type':'F'}]} // uses\n{'F':'ab'}\n\2xy",
    "{'type':'map','values':{'type':'array','items':['double','string','boolean']}}\n"
    "{'type':'map','values':{'type':'array','items':'long'},'x':{'y':[1e3]}}\n"
    "{'k':[1.5,true,{'double':'NaN'}]}\n\1\x0e\2k\2\2\2s~~",
    "{'type':'record','name':'R','fields':[{'name':'a','type':'S'},{'name':'b','type':"
    "{'type':'record','name':'S','fields':[{'name':'d','type':'double','default':'2'}]},"
    "'default':{}}]}\n/* uses */ 'S'\n{'a':{}}\n1234567812345678",
    NULL,
};

static const char *const rows_seeds[] = {
    "(bucket(4, d), truncate(2, s), month(t))\nA{'type':'record','name':'R','fields':["
    "{'name':'d','type':{'type':'bytes','logicalType':'decimal','precision':4,'scale':1}},"
    "{'name':'s','type':['null','string']},{'name':'n','type':'int'},"
    "{'name':'t','type':{'type':'long','logicalType':'timestamp-millis'}}]}\n"
    "A{'type':'record','name':'R','fields':["
    "{'name':'d','type':{'type':'bytes','logicalType':'decimal','precision':30,'scale':1}},"
    "{'name':'s','type':['null','string']},{'name':'redpanda','type':'int'},"
    "{'name':'n','type':'long'}]}\n\4\1\2\2\6a\xc3\xa9\3\x7f",
    " (value.string)\nA['null',{'type':'string','logicalType':'uuid'},'float',"
    "{'type':'record','name':'E','fields':[]},{'type':'fixed','name':'F','size':2}]\n\n"
    "\2Hf79c3e09-677c-4bbd-a479-3f349cb785e7",
    "  ()\nA{'type':'map','values':{'type':'array','items':['boolean','double',"
    "{'type':'enum','name':'E','symbols':['A']},{'type':'int','logicalType':'time-millis'}]}}\n\n"
    "\4\2k\6~\1\4~\6\2~\2k~~",
    "(hour(t), u)\nPsyntax='proto3'; import 'google/protobuf/timestamp.proto'; "
    "import 'google/protobuf/struct.proto'; import 'google/protobuf/wrappers.proto'; "
    "message M {google.protobuf.Timestamp t=1; uint64 u=2; map<string,P> m=3; "
    "oneof o {google.protobuf.Value v=4; google.protobuf.FloatValue f=5;}} "
    "message P {repeated sint32 n=1; E e=2; bytes b=3;} enum E {Z=0;}\n"
    "Psyntax='proto2'; message M {optional string u=2; repeated group G=6 {required bool b=1;}}\n"
    "\n\2\10\1\20\7\32\13\n\1k\22\6\n\2\1\2\20\1\42\3\32\1s\63\10\1\64",
    "(day(at))\nJ{'properties':{'at':{'type':'string','format':'date-time'},'n':{'$ref':'#/"
    "definitions/n'},'l':{'type':'array','items':{'type':'string','format':'time'}},'x':{}},"
    "'definitions':{'n':{'oneOf':[{'type':'null'},{'type':'integer'}]}}}\n"
    "J{'allOf':[{'properties':{'m':{'type':'object','additionalProperties':{'type':'number'}}}},"
    "{'properties':{'e':{'enum':['a'],'description':'d'}}}]}\n"
    "{'at':'2020-02-29T01:02:03.5+01:00','n':1e2,'l':['01:02:03Z',null],'x':[{}],'m':{'a':0.5}}",
    NULL,
};

static const char *const jsonschema_seeds[] = {
    "{'type':'object','properties':{'a':{'type':['integer','null'],'minimum':1,'multipleOf':2},'n':"
    "{'$ref':'#'}},'required':['a'],'additionalProperties':false}\n"
    "{'anyOf':[{'$ref':'first'},{'type':'string','pattern':'^a+$','maxLength':3}]}\n{'a':2,'n':{'a'"
    ":null}}\n'aa'\n{'b':1}",
    "{'$schema':'https://json-schema.org/draft/2020-12/schema','$id':'http://a/b/"
    "c','prefixItems':[{'$ref':'../b/c#x'}],'contains':{'const':1},"
    "'unevaluatedItems':false,'$defs':{'x':{'$anchor':'x','enum':[1,'a',[2]]}}}\n{'items':[{'not':{"
    "'type':'null'}}],'additionalItems':{'maximum':5},'uniqueItems':true}\n[1,1]\n['a',1]\n[null]",
    "{'patternProperties':{'^x':{'type':'number'}},'dependencies':{'a':['b'],'b':{'minProperties':"
    "2}},'propertyNames':{'minLength':1}}\n"
    "{'allOf':[{'properties':{'xa':{'type':'integer'}}}],'if':{'required':['a']},'then':{'required'"
    ":['b']},'else':{'maxProperties':3}}\n{'xa':1.5}\n{'a':1,'b':2}",
    NULL,
};

/* The first byte is an enum tables_input. */
static const char *const tables_seeds[] = {
    "~{'format-version':2,'table-uuid':'00000000-0000-4000-8000-000000000001','location':'s3://b/"
    "t',"
    "'last-sequence-number':3,'last-updated-ms':9,'last-column-id':1,'current-schema-id':0,"
    "'schemas':[{'schema-id':0,'type':'struct','fields':[{'id':1,'name':'a','type':'date','"
    "required':true}]}],"
    "'default-spec-id':0,'last-partition-id':1000,'partition-specs':[{'spec-id':0,'fields':[]},"
    "{'spec-id':1,'fields':[{'field-id':1000,'source-id':1,'name':'m','transform':'month'}]}],"
    "'properties':{'history.expire.min-snapshots-to-keep':'2','gc.enabled':'true'},'current-"
    "snapshot-id':3,"
    "'refs':{'main':{'snapshot-id':3,'type':'branch'},'t':{'snapshot-id':1,'type':'tag','max-ref-"
    "age-ms':5}},"
    "'snapshots':[{'snapshot-id':1,'timestamp-ms':1,'manifest-list':'s3://b/t/l'},"
    "{'snapshot-id':2,'parent-snapshot-id':1,'sequence-number':2,'timestamp-ms':2},"
    "{'snapshot-id':3,'parent-snapshot-id':2,'sequence-number':3,'timestamp-ms':9}],"
    "'snapshot-log':[{'snapshot-id':2}],'statistics':[{'snapshot-id':1}],'metadata-log':[{},{}]}",
    "\1{'defaults':{'namespace-separator':'%2E'},'overrides':{'prefix':'a/b','uri':'https://c:1/"
    "d'}}",
    "\1{'access_token':'t','expires_in':3600}",
    "\1{'error':{'type':'E','message':'no secret','stack':['at",
    NULL,
};

static const char *const gateway_seeds[] = {
    "POST /subjects/a/versions "
    "{'schema':'{\\'type\\':\\'fixed\\',\\'name\\':\\'F\\',\\'size\\':1}','metadata':{'properties':"
    "{'k':'v'}}}\n"
    "POST /subjects/b/versions?normalize=true "
    "{'schema':'[\\'F\\']','references':[{'name':'F','subject':'a','version':1}]}\n"
    "GET /schemas/ids/2?format=resolved\nGET /subjects/a/versions/latest/referencedby\nDELETE "
    "/subjects/b\nDELETE /subjects/b/versions/1?permanent=true\nGET /schemas?deleted=true",
    "PUT /mode/:.c: {'mode':'IMPORT'}\nPOST /contexts/.c/subjects/p/versions "
    "{'schemaType':'PROTOBUF','id':7,'version':2,'schema':'syntax=\\'proto3\\';message M{int32 "
    "a=1;}'}\n"
    "GET /contexts\nGET /schemas/ids/7/versions?subject=:.c:\nDELETE /mode/:.c:\nDELETE "
    "/contexts/.c",
    "PUT /config/j {'compatibility':'FULL_TRANSITIVE'}\nPOST /subjects/j/versions "
    "{'schemaType':'JSON','schema':'{}'}\n"
    "POST /compatibility/subjects/j/versions?verbose=true "
    "{'schemaType':'JSON','schema':'false'}\nPOST /subjects/j {'schemaType':'JSON','schema':'{}'}\n"
    "POST /security/acls "
    "[{'principal':'User:u','resource':'j','resource_type':'SUBJECT','pattern_type':'LITERAL','"
    "host':'*','operation':'READ','permission':'ALLOW'}]\nGET /security/acls",
    "PUT /config {'compatibility':'NONE'}\nPOST /topics/_schemas "
    "{'records':[{'key':{'keytype':'SCHEMA','subject':'s','version':1,'magic':1},"
    "'value':{'subject':'s','version':1,'id':3,'schema':'\\'int\\'','deleted':false}},{'key':{'"
    "keytype':'DELETE_SUBJECT','subject':'s','magic':0},'value':{'subject':'s','version':1}}]}\n"
    "GET /subjects?deleted=true\nPOST /subjects/s/versions {'schema':'\\'long\\''}",
    "POST /topics/t "
    "{'records':[{'key':'k','value':{'a':[1e3,'\\u00e9']}},{'value':null,'partition':1}]}\nPOST "
    "/topics/t  {'records':[{'value':'AAE=','partition':0}]}\n"
    "GET /topics/t/partitions/0/records?offset=0&timeout=10&max_bytes=999\nGET /topics\nGET "
    "/topics/t\nGET /brokers",
    "POST /topics/t {'records':[{'value':1}]}\nPOST /consumers/g "
    "{'name':'i','format':'json','auto.offset.reset':'earliest'}\nPOST "
    "/consumers/g/instances/i/subscription {'topics':['t']}\n"
    "GET /consumers/g/instances/i/records?timeout=500\nPOST /consumers/g/instances/i/offsets "
    "{'offsets':[{'topic':'t','partition':0,'offset':0}]}\n"
    "GET /consumers/g/instances/i/offsets {'partitions':[{'topic':'t','partition':0}]}\nDELETE "
    "/consumers/g/instances/i",
    NULL,
};
