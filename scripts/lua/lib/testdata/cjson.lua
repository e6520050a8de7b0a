local encode, decode = cjson.encode, cjson.decode
is('cjson|2.1.0|userdata', cjson._NAME, cjson._VERSION, type(cjson.null))

is('null|null|true|false|3|-0.5|0.33333333333333', encode(nil), encode(cjson.null), encode(true), encode(false), encode(3.0),
  encode(-0.5), encode(1 / 3))
is('1700000000123|1.2345678901235e+17|1e-07', encode(1700000000123), encode(123456789012345678), encode(1e-7))
is([["a\/b\"\\\b\f\n\r\t\u0000\u001f\u007f]] .. '\195\169\255"', encode('a/b"\\\b\f\n\r\t\0\31\127\195\169\255'))
is('{}|[1,"a",true,{}]|{"k":[2.5]}|[1,null,3]', encode({}), encode({1, 'a', true, {}}), encode({k = {2.5}}), encode({[1] = 1, [3] = 3}))
is('{"1":"a","x":1}|{"0":1}|{"1.5":1}|{"1700000000123":1}', encode({'a', x = 1}), encode({[0] = 1}), encode({[1.5] = 1}),
  encode({[1700000000123] = 1}))
is('[null,null,null,null,null,null,null,null,null,1]', encode({[10] = 1}))
is('[1]', encode(setmetatable({1}, {__index = function() return 2 end})))

fails('Cannot serialise table: excessively sparse array', encode, {[11] = 1})
fails('Cannot serialise number: must not be NaN or Inf', encode, 0 / 0)
fails('Cannot serialise number: must not be NaN or Inf', encode, {[-math.huge] = 1})
fails('Cannot serialise function: type not supported', encode, {f = type})
fails('Cannot serialise boolean: table key must be a number or string', encode, {[true] = 1})
fails("bad argument #1 to '?' (expected 1 argument)", encode)
fails("bad argument #1 to '?' (expected 1 argument)", decode, '1', '2')
local cycle = {}
cycle[1] = cycle
fails('Cannot serialise, excessive nesting (1001)', encode, cycle)

local job = decode(' {"id" : 730,\t"tags":["x", "y"],\r\n"on":false, "none":null, "id":731, "":{}} ')
is('731|2|y|false|true|nil', job.id, #job.tags, job.tags[2], job.on, job.none == cjson.null, next(job['']))
is('3|[1,null,3]|{}', #decode('[1,null,3]'), encode(decode('[1,null,3]')), encode(decode('[]')))
is('0|-12|0.25|1500|0.015|12|123456789012.5|1.2345678901235e+19|inf', unpack(decode('[0,-12,0.25,1.5e3,1.5E-2,12,123456789012.5,12345678901234567890,1e999]')))
assert(decode('0.1') == 0.1 and decode('0.30000000000000004') == 0.1 + 0.2 and 1 / decode('-0') < 0)
is('1|16|10|1|-0.5|inf|-inf|3', unpack(decode('[+1,0x10,010,1.,-.5,inf,-Infinity,0x1.8p1]')))
assert(decode('NaN') ~= decode('nan'))
is('12|1', decode(12), decode('1 \0 ignored'))
is('"\\/\b\f\n\r\t|\0A\195\169\226\130\172\240\159\152\128\239\191\189|\n\255', decode([["\"\\\/\b\f\n\r\t"]]),
  decode([["\u0000\u0041\u00e9\u20AC\ud83d\ude00\ufffd"]]), decode('"\n\255"'))

local long = ('plain text, then a "quote"\n'):rep(3000) .. ('x'):rep(70000)
assert(decode(encode({[long] = long}))[long] == long)
for n = 0, 17 do
  for _, c in ipairs({'"', '\\', '/', '\0', '\31', '\127', '\128', ' '}) do
    local text = ('x'):rep(n) .. c .. ('y'):rep(17 - n)
    assert(decode(encode(text)) == text)
    is(tostring(c ~= ' ' and c ~= '\128'), #encode(text) > #text + 2)
  end
end
local rows = {}
for i = 1, 200 do rows[i] = {['key' .. i] = {i, 'v' .. i}} end
assert(encode(decode(encode(rows))) == encode(rows))

for text, want in pairs({
  [''] = 'value but found T_END at character 1',
  ['[1,]'] = 'value but found T_ARR_END at character 4',
  ['[,'] = 'value but found T_COMMA at character 2',
  ['[1 2]'] = 'comma or array end but found T_NUMBER at character 4',
  ['[1}'] = 'comma or array end but found T_OBJ_END at character 3',
  ['{a:1}'] = 'object key string but found invalid token at character 2',
  ['{"a":1,}'] = 'object key string but found T_OBJ_END at character 8',
  ['{null'] = 'object key string but found T_NULL at character 2',
  ['{"a" true}'] = 'colon but found T_BOOLEAN at character 6',
  ['{"a":1 "b"'] = 'comma or object end but found T_STRING at character 8',
  ['{"a"::'] = 'value but found T_COLON at character 6',
  ['1 ['] = 'the end but found T_ARR_BEGIN at character 3',
  ['1{'] = 'the end but found T_OBJ_BEGIN at character 2',
  ['1e'] = 'the end but found invalid token at character 2',
  ['0x'] = 'the end but found invalid token at character 2',
  ['tru'] = 'value but found invalid token at character 1',
  ['.5'] = 'value but found invalid token at character 1',
  ['-'] = 'value but found invalid number at character 1',
  ['+x'] = 'value but found invalid number at character 1',
  ['"open'] = 'value but found unexpected end of string at character 6',
  ['"a\0b"'] = 'value but found unexpected end of string at character 3',
  ['1 "a\\q"'] = 'the end but found invalid escape code at character 5',
  ['"\\u12"'] = 'value but found invalid unicode escape code at character 2',
  ['"\\udc00\\ud800"'] = 'value but found invalid unicode escape code at character 2',
  ['"\\ud800x"'] = 'value but found invalid unicode escape code at character 2',
}) do
  fails('Expected ' .. want, decode, text)
end
fails('JSON parser does not support UTF-16 or UTF-32', decode, '1\0')
assert(decode(('['):rep(1000) .. (']'):rep(1000)))
fails('Found too many nested data structures (1001) at character 1001', decode, ('['):rep(5000))

-- An instance has settings of its own.
local own = cjson.new()
is('cjson|true', own._NAME, own.null == cjson.null)
is('false|2|10', own.encode_sparse_array())
is('1000|1000|14|true|false|true', own.encode_max_depth(), own.decode_max_depth(), own.encode_number_precision(),
  own.encode_keep_buffer(), own.encode_invalid_numbers(), own.decode_invalid_numbers())
is('true|2|3', own.encode_sparse_array(true, nil, 3))
is('{"4":1}|[null,null,null,1]', own.encode({[4] = 1}), encode({[4] = 1}))
is('false|0|3', own.encode_sparse_array('off', 0))
is('[null,null,null,1]', own.encode({[4] = 1}))
is('3|[3.14,1.23e+03,100]', own.encode_number_precision(3), own.encode({math.pi, 1234, 100}))
is('true|[inf,-inf,nan]', own.encode_invalid_numbers('on'), own.encode({math.huge, -math.huge, 0 / 0}))
is('null|[null,null]', own.encode_invalid_numbers('null'), own.encode({math.huge, 0 / 0}))
is('false|false', own.encode_keep_buffer(false), own.decode_invalid_numbers(false))
fails('Expected value but found invalid number at character 1', own.decode, '01')
fails('Expected value but found invalid number at character 1', own.decode, '-inf')
fails('Expected value but found invalid token at character 1', own.decode, '+1')
is('1|1|[1]', own.encode_max_depth(1), own.decode_max_depth('1'), own.encode(own.decode('[1]')))
fails('Cannot serialise, excessive nesting (2)', own.encode, {{}})
fails('Found too many nested data structures (2) at character 6', own.decode, '{"a":[]}')
fails("bad argument #1 to '?' (expected integer between 1 and 14)", own.encode_number_precision, 15)
fails("bad argument #1 to '?' (expected integer between 0 and 2147483647)", own.encode_sparse_array, nil, -1)
fails("bad argument #1 to '?' (invalid option 'null')", own.decode_invalid_numbers, 'null')
fails("bad argument #2 to '?' (found too many arguments)", own.encode_max_depth, 1, 2)

-- No setting allows unbounded recursion.
own.encode_max_depth(2 ^ 31 - 1)
own.decode_max_depth(2 ^ 31 - 1)
assert(select(2, pcall(own.encode, cycle)):find('excessive nesting'))
assert(select(2, pcall(own.decode, ('['):rep(1e5))):find('too many nested'))
