-- Runs each line of stdin as Lua, and prints its result as JSON. The functions do what a user's keys would.
messages = {}
vim.lsp.handlers['window/showMessage'] = function(_, params)
  table.insert(messages, params.message)
end

local function ask(method, params)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  params.textDocument = vim.lsp.util.make_text_document_params(0)
  local answer = assert(client:request_sync(method, params, 60000, 0))
  assert(not answer.err, vim.inspect(answer.err))
  return answer.result
end

function open(path)
  vim.cmd.edit(vim.fn.fnameescape(path))
  assert(vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end))
end

function diagnostics()
  return vim.tbl_map(function(found)
    local text = vim.api.nvim_buf_get_lines(0, found.lnum, found.lnum + 1, false)[1] or ''
    return { found.lnum + 1, text:sub(found.col + 1, found.end_col), found.code, found.severity, found.message }
  end, vim.diagnostic.get(0))
end

function hover(line)
  local answer = ask('textDocument/hover', { position = { line = line - 1, character = 4 } })
  return answer and answer.contents.value
end

function lenses()
  return vim.tbl_map(function(shown)
    return { shown.lens.range.start.line + 1, shown.lens.command.title }
  end, vim.lsp.codelens.get({ bufnr = 0 }))
end

function actions(line)
  local position = { line = line - 1, character = 0 }
  local params = { range = { start = position, ['end'] = position }, context = { diagnostics = {} } }
  return ask('textDocument/codeAction', params)
end

function choose(line, title)
  local is_chosen = false
  vim.ui.select = function(items, _, pick)
    pick(assert(vim.iter(items):find(function(item) return vim.startswith(item.action.title, title) end)))
    is_chosen = true
  end
  vim.api.nvim_win_set_cursor(0, { line, 0 })
  vim.lsp.buf.code_action()
  assert(vim.wait(60000, function() return is_chosen end))
end

function execute(command)
  ask('workspace/executeCommand', command)
  vim.wait(10)
  return messages[#messages]
end

for line in io.stdin:lines() do
  vim.wait(30)
  local succeeded, result = pcall(assert(loadstring(line)))
  io.stdout:write(vim.json.encode({ succeeded, result == nil and vim.NIL or result }), '\n')
  io.stdout:flush()
end
