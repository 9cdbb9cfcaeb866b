-- Objects, garbage, coroutines and patterns: work that bench.lua hardly does.
local function tree(depth)
  return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) }
end
local function nodes(t) return t[1] and 1 + nodes(t[1]) + nodes(t[2]) or 1 end

local Vector = {}
Vector.__index = Vector
Vector.__add = function(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end
function Vector:length() return math.sqrt(self.x ^ 2 + self.y ^ 2) end

local count = 0
for _ = 1, 12 do count = count + nodes(tree(13)) end

local position, step = setmetatable({ x = 0, y = 0 }, Vector), { x = 0.5, y = 0.25 }
for _ = 1, 200000 do position = position + step end

local squares = 0
for n in coroutine.wrap(function() for i = 1, 300000 do coroutine.yield(i) end end) do
  squares = (squares + n * n) & 0xffffff
end

local text = ("the quick brown fox "):rep(20000):gsub("(%a+) (%a+)", "%2 %1"):upper()
print(count, ("%.3f"):format(position:length()), squares, #text, text:sub(1, 20))
