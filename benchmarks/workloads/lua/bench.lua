-- Calls, tables, strings, closures and floating point, in about equal parts.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local function sieve(limit)
  local composite, count = {}, 0
  for i = 2, limit do
    if not composite[i] then
      count = count + 1
      for j = i * i, limit, i do composite[j] = true end
    end
  end
  return count
end

local function sorted_sum(size)
  local values, seed = {}, 1
  for i = 1, size do
    seed = (seed * 1103515245 + 12345) % 2147483648
    values[i] = seed
  end
  table.sort(values, function(a, b) return a > b end)
  return values[1] + values[size]
end

local function word_counts(size)
  local parts, counts, distinct = {}, {}, 0
  for i = 1, size do parts[i] = "w" .. (i * 7919) % 1013 end
  for word in table.concat(parts, " "):gmatch("%w+") do
    if not counts[word] then distinct = distinct + 1 end
    counts[word] = (counts[word] or 0) + 1
  end
  return distinct
end

local function escapes(size)
  local total = 0
  for row = 0, size - 1 do
    for column = 0, size - 1 do
      local cx, cy, x, y, steps = 3 * column / size - 2, 2 * row / size - 1, 0.0, 0.0, 0
      while steps < 50 and x * x + y * y < 4 do
        x, y, steps = x * x - y * y + cx, 2 * x * y + cy, steps + 1
      end
      total = total + steps
    end
  end
  return total
end

print(fib(28), sieve(300000), sorted_sum(30000), word_counts(100000), escapes(220))
