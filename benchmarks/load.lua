-- For wrk: different words in each request. Arguments: a file of words, and vector, neighbors or analogy.
local requests, at = {}, 0

function init(args)
  local words = {}
  for word in io.lines(args[1]) do words[#words + 1] = word end
  for i = 1, #words - 2 do
    if args[2] == "analogy" then
      local body = string.format('{"a":"%s","b":"%s","c":"%s"}', words[i], words[i + 1], words[i + 2])
      requests[i] = wrk.format("POST", "/analogy", { ["Content-Type"] = "application/json" }, body)
    else
      requests[i] = wrk.format("GET", "/" .. args[2] .. "/" .. words[i])
    end
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("%f %f %d", summary.duration / 1e6 / summary.requests, latency:percentile(99) / 1e6, e.connect + e.read + e.write + e.status))
end
