-- For wrk. Its argument is a file of requests, one on each line: a path, a space, and a body unless it is a GET.
local requests, at = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    local path, body = line:match("(%S+) (.*)")
    requests[#requests + 1] = body == "" and wrk.format("GET", path)
      or wrk.format("POST", path, { ["Content-Type"] = "application/json" }, body)
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("%.9f %f %d", summary.duration / 1e6 / summary.requests, latency:percentile(99) / 1e6, e.connect + e.read + e.write + e.status))
end
