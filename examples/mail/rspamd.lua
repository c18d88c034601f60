-- Adds meanmap's opinion to rspamd's score. Put it in /etc/rspamd/rspamd.local.lua.
-- If the service does not answer, the symbol is absent and the other rules decide.
local http = require "rspamd_http"
local logger = require "rspamd_logger"
local ucl = require "ucl"

local URL = "http://127.0.0.1:8000/predict?model=spam"
local KEY = nil -- one of MEANMAP_PREDICT_KEYS, if the service has keys

local function ask(task)
  local function answered(failure, status, body)
    local parser = ucl.parser()
    if failure or status ~= 200 or not parser:parse_string(body) then
      logger.warnx(task, "meanmap gave no verdict: %s", failure or status)
      return
    end
    local spam = parser:get_object().predictions[1].probabilities.spam
    -- From -1 for certain ham to 1 for certain spam, which rspamd multiplies by the score below.
    task:insert_result("MEANMAP", 2 * spam - 1, string.format("%.4f", spam))
  end

  http.request({
    task = task,
    url = URL,
    body = task:get_content(),
    mime_type = "message/rfc822",
    headers = { Authorization = KEY and "Bearer " .. KEY },
    timeout = 5,
    callback = answered,
  })
end

rspamd_config:register_symbol({
  name = "MEANMAP",
  callback = ask,
  score = 5.0,
  group = "meanmap",
  description = "The probability of spam, learned from a trap and inboxes",
})
