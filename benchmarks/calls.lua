-- For wrk: calls with a 1 KB JSON body and a new Idempotency-Key, to each path in turn.
local heads, sent = {}, 0
local body = '{"order": 1042, "total": 19.5, "note": "' .. string.rep("x", 982) .. '"}'

function init(args)
  for number = 2, #args do
    heads[number - 1] = "POST " .. args[number] .. " HTTP/1.1\r\nHost: localhost\r\n"
      .. "Content-Type: application/json\r\nContent-Length: " .. #body .. "\r\n"
      .. "Idempotency-Key: " .. args[1] .. "-"
  end
end

function request()
  sent = sent + 1
  return heads[sent % #heads + 1] .. math.random(1e9) .. "-" .. sent .. "\r\n\r\n" .. body
end
