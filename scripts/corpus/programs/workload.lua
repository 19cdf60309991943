-- Exercises the compiler, the interpreter, the collector and the libraries.
-- Nothing printed depends on an address or on the order of a hash table.
math.randomseed(42)

local function digest(text)
  local hash = 0xcbf29ce484222325
  for i = 1, #text do hash = (hash ~ text:byte(i)) * 0x100000001b3 end
  return ("%016x"):format(hash)
end

-- Every operator on the edges of arithmetic, both run and folded by the compiler.
local edges = { "0", "1", "-1", "7", "-64", "63", "0x7fffffff", "0x7fffffffffffffff",
  "0x8000000000000000", "0.5", "-3.0", "2^53", "1e308", "'10'" }
for operator in ("+ - * / // % ^ & | ~ << >> < <= == .."):gmatch("%S+") do
  local results = {}
  for _, a in ipairs(edges) do
    for _, b in ipairs(edges) do
      for _, form in ipairs { "return (%s) %s (%s)", "local a = %s return a %s (%s)" } do
        local _, value = pcall(assert(load(form:format(a, operator, b), "=edge")))
        -- The sign of a NaN is not specified.
        results[#results + 1] = value ~= value and "nan" or tostring(value)
      end
    end
  end
  print(operator, digest(table.concat(results, " ")))
end

local composite, primes = {}, 0
for n = 2, 1000000 do
  if not composite[n] then
    primes = primes + 1
    for multiple = n * n, 1000000, n do composite[multiple] = true end
  end
end
assert(primes == 78498)
composite = nil

local inside = 0
for y = -1, 1, 1 / 64 do
  for x = -2, 1, 1 / 64 do
    local re, im, steps = 0.0, 0.0, 0
    while steps < 200 and re * re + im * im < 4 do
      re, im, steps = re * re - im * im + x, 2 * re * im + y, steps + 1
    end
    inside = inside + steps // 200
  end
end
print("mandelbrot", inside)

local words, counts = {}, {}
for i = 1, 60000 do
  local word = utf8.char(math.random(97, 122), math.random(0x3b1, 0x3c9), math.random(0x1f600, 0x1f607))
  words[i] = word:rep(math.random(3))
  counts[words[i]] = (counts[words[i]] or 0) + 1
end
table.sort(words, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
local text = table.concat(words, " ")
print("words", #text, utf8.len(text), digest(text))
print("patterns", digest((text:gsub("%f[%a]([a-m])(%S+)", "%2<%1>"):gsub("%b<>", string.upper):reverse())))

for width = 1, 8 do
  local value = math.random(0) >> (65 - 8 * width)
  local format = ("<i%d>I%d!4ds2z"):format(width, width)
  print(string.unpack(format, string.pack(format, -value, value, value / 3, "sized", "ended")))
  print(("%5d %x %.14g %a %q"):format(value, value, math.sqrt(value), value / 7, tostring(value) .. "\n"))
end

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function walk(node)
  coroutine.yield(#node)
  for _, child in ipairs(node) do walk(child) end
end
for _, mode in ipairs { "generational", "incremental" } do
  collectgarbage(mode)
  local edges_seen, weak = 0, setmetatable({}, { __mode = "v" })
  for depth = 8, 15 do
    weak[depth] = tree(3)
    for children in coroutine.wrap(function() walk(tree(depth)) end) do edges_seen = edges_seen + children end
  end
  collectgarbage()
  print(mode, edges_seen, next(weak))
end

local Pair = {}
local function pair(a, b) return setmetatable({ a, b }, Pair) end
function Pair.__add(p, q) return pair(p[2] + q[1], p[1] + p[2] + q[2]) end
function Pair.__tostring(p) return ("(%d, %d)"):format(table.unpack(p)) end
function Pair.__close(p, reason) print("closed", p, reason) end
print(pcall(function()
  local sum = pair(0, 1)
  for i = 1, 300000 do sum = sum + pair(i, -i // 3) end
  local guard <close> = sum
  error("thrown", 0)
end))

local dumped = string.dump(digest, true)
print("dump", digest(dumped), load(dumped, "=dumped", "b") ~= nil, load("x = = 1", "=broken"))
print(os.date("!%Y-%m-%d %H:%M:%S", 1700000000), tonumber("zz", 36), tonumber("0x.8p4"), select(-2, 1, 2, 3))
