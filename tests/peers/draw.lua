-- For wrk: POSTs to the sequences s0 to s(N-1) in turn, where N is the script's argument.
wrk.method = "POST"

function init(args)
  local requests, count, turn = {}, tonumber(args[1]), 0
  for i = 1, count do
    requests[i] = wrk.format(nil, "/v1/sequences/s" .. (i - 1) .. "/next")
  end
  request = function()
    turn = turn % count + 1
    return requests[turn]
  end
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("RESULT %f %d %d %d\n", summary.requests / summary.duration * 1e6,
    latency:percentile(50), latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
end

-- Defined here so that wrk knows the requests vary.
function request()
  return wrk.format()
end
