-- For wrk: posts the lines of a file as bodies, in order and round again, and prints a summary as JSON.
local requests, sent = {}, 0

function init(args)
  local headers = {['Content-Type'] = 'application/json', Authorization = 'Bearer ' .. args[2]}
  for line in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format('POST', nil, headers, line)
  end
end

function request()
  sent = sent + 1
  return requests[(sent - 1) % #requests + 1]
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('{"requests": %d, "seconds": %f, "median": %f, "p99": %f, "errors": %d}\n',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
