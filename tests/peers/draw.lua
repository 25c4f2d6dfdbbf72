-- For wrk: draws from N sequences in turn. The arguments are N, the number of the first, and the route.
local routes = {
  next = {"POST", "/v1/sequences/s%d/next"},
  number = {"POST", "/v1/sequences/s%d/number"},
  keyed = {"POST", "/v1/sequences/s%d/number", '{"key": "KKKKKKKKKKKKKKKKKK"}'},
  blocks = {"POST", "/v1/sequences/s%d/blocks", '{"count": 10}'},
  kettle = {"GET", "/kettle/nextSequence/?name=s%d&increment=10"},
}

function init(args)
  local requests, count, turn = {}, tonumber(args[1]), 0
  local route = routes[args[3]]
  for i = 1, count do
    requests[i] = wrk.format(route[1], route[2]:format(args[2] + i - 1), nil, route[3])
  end
  request = function()
    turn = turn % count + 1
    return requests[turn]
  end
  if args[3] == "keyed" then
    -- Each key is new, and they come in no order.
    math.randomseed(os.time())
    local before, after = requests[1]:match("^(.-)KKKKKKKKKKKKKKKKKK(.*)$")
    request = function()
      return string.format("%s%09d%09d%s", before, math.random(1e9) - 1, math.random(1e9) - 1, after)
    end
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
