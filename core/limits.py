"""Every limit on input, each with what it bounds and what happens past it. docs/limits.md is generated from this."""

KIB = 1024
MIB = 1024 * KIB

# Indexing
FILE_BYTES = 4 * MIB
"""Size of a file | The file is skipped, and `status` lists it."""
WORDS_FILE_BYTES = 32 * MIB
"""Size of a skipped source file whose words are still read | No answer about its language is exact."""
PARSE_SECONDS = 20
"""Time to parse a file | The file is skipped, and `status` lists it."""
LINK_SECONDS = 60
"""CPU time to link a file | The file keeps its symbols but has no edges, and `status` lists it."""
INDENT_LEVELS = 200
"""Depth of indentation | The file is skipped, and `status` lists it."""
SYNTAX_DEPTH = 5_000
"""Depth of syntax | The file is skipped, and `status` lists it."""
SCOPE_DEPTH = 100
"""Depth of scopes | The file is skipped, and `status` lists it."""
EXPRESSION_DEPTH = 40
"""Depth of an expression | The value counts as unknown."""
INFERENCE_DEPTH = 150
"""Depth of type inference | The value counts as unknown."""
MACRO_CALLS = 40
"""Calls followed from one use of a C or C++ macro | The use is shown as a place that may call the rest."""
MACRO_DEPTH = 5
"""Depth of macros that pass their arguments on | The use is shown as a place that may call the rest."""
GIT_SECONDS = 120
"""Time of a git command | Git is stopped, and the command fails."""
FETCH_SECONDS = 3_600
"""Time of a fetch | Git is stopped, and the command fails."""
FETCH_SILENCE_SECONDS = 600
"""Time in which a fetch reports no progress | Git is stopped, and the command fails."""

# Precise passes
UNIT_SECONDS = 120
"""CPU time to compile a translation unit | The unit keeps the edges of the fast pass."""
UNIT_CLOCK_SECONDS = 1_200
"""Elapsed time to compile a translation unit | The unit keeps the edges of the fast pass."""
INDEXER_SECONDS = 1_800
"""Time for pyrefly | The edges of the fast pass are kept."""
COMPILER_MEMORY_BYTES = 8_192 * MIB
"""Memory of a compiler process | The edges of the fast pass are kept."""
SUBMODULE_DEPTH = 5
"""Depth of submodules | Deeper ones are not read, and answers are lower bounds."""
SUBMODULES = 2_000
"""Submodules of a commit, nested ones included | The rest are not read, and answers are lower bounds."""
TEMPLATE_COPIES = 8
"""Copies of one template that are followed in a unit | The calls of the others are not added."""
RESPONSE_FILES = 100
"""Response files of one command | The rest are not read."""
UPLOAD_BYTES = 512 * MIB
"""Size of an upload, or of an imported file when unpacked | Refused."""
UNPACKED_BYTES = 2_048 * MIB
"""Size of a bundle, unpacked | Refused."""
UPLOAD_FILES = 100_000
"""Files in a bundle | Refused."""

# Requests
REQUEST_BYTES = 32 * MIB
"""Size of a request or a webhook | Refused with status 413."""
REQUESTS_AT_ONCE = 512
"""Requests in progress, not counting health checks | Refused with status 503 and `Retry-After`."""
REPOSITORY_REQUESTS = 128
"""Requests in progress about one repository or checkout | Refused with status 503 and `Retry-After`."""
WAIT_SECONDS = 60
"""Time that a request waits for other work on its repository, or on the notes | Refused with status 503."""
INDEX_WAIT_SECONDS = 600
"""Time that `index` and `repo add` wait for other work | Refused with status 503."""
CONNECT_SECONDS = 10
"""Time for a client to connect to a remote server | The call fails."""
ANSWER_SECONDS = 600
"""Time that a client waits for a silent remote server | The call fails, but the server finishes its work."""
SLOW_ANSWER_SECONDS = 3_600
"""Time that `index`, `repo add`, `upload`, `import`, `dream`, `redact` and MCP wait for it | The call fails."""
KNOWN_COMMITS = 200
"""Commits that a server lists to tell a client what it already has | Refused."""
STORED_UPLOAD_BYTES = 4_096 * MIB
"""Total size of the stored uploads | New ones are refused."""
UPLOAD_SECONDS = 3_600
"""Lifetime of an upload | It is deleted."""
PATH_CHARS = 4_096
"""Length of a path or a URL | Refused."""
SPELLING_CHARS = 1_000
"""Length of a symbol's name, a branch or a revision | Refused."""
OPEN_REPOSITORIES = 32
"""Repositories whose graphs stay open after a question | The least recently asked about is opened again when needed."""
ELSEWHERE_SECONDS = 20
"""Wait for other repositories to be linked with the code asked about | The answer is a lower bound, and names them."""
UNEXPLAINED_SHOWN = 10
"""Unexplained places that an answer shows, unless its `limit` is 0 | The rest are counted."""
UNEXPLAINED_COUNTED = 1_000
"""Unexplained places that are counted for a symbol | The search for more stops."""
COMPLETIONS = 500
"""Symbols offered to a shell for completion | The first ones and the last are offered."""
COMPLETION_SECONDS = 5
"""Time that a shell waits for completions | Nothing is offered."""
LISTED_CANDIDATES = 50
"""Symbols listed for an ambiguous name | The rest are counted."""
QUERY_CHARS = 2_000
"""Length of a pattern, a query or a question | Refused."""
QUERY_DEPTH = 20
"""Steps that a query follows through the graph | Refused."""
QUERY_SECONDS = 30
"""Time of a text search | Refused."""
WALK_EDGES = 100_000
"""Edges that a query follows through the graph | The answer is cut, and says so."""
TEST_PAGE_EDGES = 10_000
"""Edges followed to find tests for a page of `impact` | The list says that it stops early. `--tests` goes on."""
TEST_ARGUMENT_BYTES = 30_000
"""Length of the arguments that select tests | Whole files are run, or else all tests."""
GREP_MATCHES = 100_000
"""Matches on one page of `grep` | The answer is cut, and says so."""
GREP_PATHS = 1_000
"""Paths given to `grep` or `search` | Refused."""
SHOWN_LINE_CHARS = 400
"""Length of a line shown by `grep` | The part around the match is shown."""
WORKING_TREE_FILES = 5_000
"""Uncommitted files | The query is refused; `--committed` still works."""
WORKING_TREE_BYTES = 256 * MIB
"""Total size of the uncommitted files | The query is refused; `--committed` still works."""

# A folder of checkouts
FOLDER_DEPTH = 2
"""Levels below a folder at which checkouts are looked for | Deeper ones are not found."""
FOLDER_ENTRIES = 5_000
"""Files and folders on those levels, outside checkouts | It counts as any other folder outside a repository."""
FOLDER_CHECKOUTS = 30
"""Checkouts in a folder | It counts as any other folder outside a repository."""

# Cypher
CYPHER_CHARS = 100_000
"""Length of a query | Refused."""
CYPHER_SECONDS = 30
"""Time of a query | It is stopped, and refused."""
CYPHER_MEMORY_BYTES = 4_096 * MIB
"""Memory of a query | It is stopped, and refused."""
CYPHER_ROWS = 100_000
"""Rows of an answer | Refused."""
CYPHER_ANSWER_BYTES = 64 * MIB
"""Size of an answer | Refused."""

# Agents
TOOL_TOKENS = 20_000
"""Length of an MCP answer | It is paged or cut, and says so."""
BATCHED_MESSAGES = 100
"""Messages in an MCP batch | The batch is refused."""
HOOK_SECONDS = 1.5
"""Time of a hook | The hook prints nothing, and exits with 0."""
PROMPT_TOKENS = 400
"""Length of a hook's reply to a prompt | Notes that do not fit wait for a later event."""
HOOK_TOKENS = 800
"""Length of a hook's reply to any other event | Notes that do not fit wait for a later event."""
HOOK_DOCUMENT_SECONDS = 0.8
"""Wait of `briefing` for a check of documents, if it is given no `wait` | A later one brings the result."""
DOCUMENT_READING_SECONDS = 5
"""Wait of `show`, `impact` and `recall` for documents to be read | The answer has no paragraphs, and says so."""
DOCUMENT_STATE_SECONDS = 1.5
"""Their wait for documents to be checked | Paragraphs are `pending`, and the check goes on in the background."""
LISTED_PARAGRAPHS = 10
"""Paragraphs that `show` and `impact` list | The rest are counted. `--limit 0` lists all."""
RECALLED_PARAGRAPHS = 5
"""Paragraphs that `recall` returns | The best are returned."""
RECORDED_CALL_SECONDS = 0.5
"""Wait for Claude Code to record a call that no hook told of | It is about the checkout where the agent started."""
HOOK_PATHS = 50
"""Files of one tool call that hooks look at | The rest are ignored."""
HOOK_CHECKOUTS = 8
"""Checkouts in a folder that hooks look at unasked | They look only at those whose files the agent uses."""
HOOK_RULES = 1_000
"""Rules that hooks look at | The oldest are ignored."""

# Search
SEARCH_WORDS = 64
"""Words of a query or a question | The rest count only for its meaning."""
SEARCH_FILES = 60
"""Source files in the results; a quarter as many tests, and vendored files | Weaker matches are not listed."""
SEARCH_PASSAGES = 5
"""Passages of each file in the results | Weaker matches are not listed."""
SEARCH_TOKENS = 200_000
"""Budget of a search | Refused."""
SEARCH_READING_SECONDS = 20
"""Time that a search waits for files to be read | It answers from those that are, and says so."""
SEARCH_AWAITED_FILES = 10_000
"""Unread files that a search waits for | It waits only for those that are likely to hold the answer."""
SEARCH_LIKELY_SECONDS = 3
"""Time that a search waits for those likely files | It answers from those that are read, and says so."""

# Recall
RECALL_RESULTS = 1_000
"""Results asked of `recall` | Refused."""
RECALL_TOKENS = 1_000_000
"""Budget of a recall | Refused."""
RUN_TASK_CHARS = 2_000
"""Length of a run's task | The task is cut."""

# Watching
REMOTE_SECONDS = 60
"""Time for a remote to list its branches, or for a forge to answer | It counts as unreachable."""
WATCHED_BRANCHES = 40
"""Branches indexed ahead of time, besides the default | An older one is indexed by its first query."""
BRANCH_PATTERNS = 100
"""Branch patterns | Refused."""
POLL_SECONDS = 30 * 86_400
"""Time between polls | Refused."""
WEBHOOK_AGE_SECONDS = 300
"""Age of a webhook whose time is signed | Refused."""
SECRET_CHARS = 20_000
"""Length of a secret, token or key | Refused."""
WORKER_SILENCE_SECONDS = 15
"""Time in which a worker sends nothing | Its job goes to another worker."""
RESULT_BYTES = 2_048 * MIB
"""Size of a worker's result | Refused with status 413."""

# The pull request bot
COMMENT_BYTES = 60_000
"""Size of a comment | The next notes get a line each, and the rest a count."""
COMMENT_NOTES = 15
"""Notes that a comment shows in full | The next notes get a line each, and the rest a count."""
COMMENT_NOTE_LINES = 20
"""Lines of a note in a comment | Cut, and marked with `…`."""
COMMENT_DIFF_LINES = 30
"""Lines of a diff in a comment | Cut, and marked with `…`."""
COMMENT_DOCUMENT_LINES = 30
"""Lines of documents that a comment shows, in a third of its size | The rest are counted."""
DOCUMENT_LINE_CHARS = 300
"""Characters of a document's line in a comment or the inbox | Cut around its first finding, and marked with `…`."""
SUGGESTIONS = 10
"""Suggestions on a pull request at one time | The next ones are offered as those are applied."""
SUGGESTION_CHARS = 5_000
"""Characters of a suggested line | Its fix is only shown in the comment."""
FORGE_PAGES = 200
"""Pages of a forge's list | The job fails, and says so."""
BOT_NAMESPACES = 100
"""Namespaces open to one repository's bot | Refused."""
CODEOWNERS_RULES = 20_000
"""Rules in CODEOWNERS | The rest are not read."""

# Access
ANONYMOUS_REQUEST_BYTES = 16 * KIB
"""Size of a request to sign in | Refused with status 413."""
CALLER_UPLOAD_BYTES = 1_024 * MIB
"""Total size of one caller's stored uploads | New ones are refused."""
REQUESTS_PER_MINUTE = 30_000
"""Requests a minute from a user and their tokens, except admins | Refused with status 429 and `Retry-After`."""
REFUSALS_PER_MINUTE = 120
"""Requests a minute from one address without a valid token | Refused with status 429. Valid tokens pass."""
SIGN_IN_SECONDS = 600
"""Time over which failed sign-ins are counted | They are forgotten."""
FAILED_SIGN_INS_AS_USER = 10
"""Failed sign-ins as one user | Refused with status 429, even with the right password. Open sessions stay."""
FAILED_SIGN_INS_FROM_ADDRESS = 50
"""Failed sign-ins from one address | Refused with status 429, even with the right password."""
SHORTEST_PASSWORD_CHARS = 10
"""Shortest password | Refused."""
PASSWORD_CHARS = 1_000
"""Longest password | Refused."""
TOKENS = 10_000
"""Bearer tokens made by one caller | Refused."""
GRANTS = 400
"""Grants of one user or token | Refused."""
AUDIT_ENTRIES = 100_000
"""Audit entries on a page | Refused; `--before` gives the next page."""
TICKET_SECONDS = 60
"""Lifetime of a browser's sign-in ticket | It expires."""
INVITATION_SECONDS = 7 * 86_400
"""Lifetime of an invitation | It expires."""
BROWSER_SECONDS = 14 * 86_400
"""Lifetime of a browser session | It expires."""
LOGIN_SECONDS = 90 * 86_400
"""Lifetime of a login | It expires."""
TOKEN_SECONDS = 90 * 86_400
"""Default lifetime of a token | It expires."""

# Following code
RENAMED_FILES = 5_000
"""Files in a commit among which git looks for edited renames | Git reports only exact renames."""
AWAITED_BRANCHES = 10
"""Branches with pending notes that each commit is compared with | An older one is, once its notes' files change."""
LANDED_FILES = 50
"""Files of a branch that are read to tell whether it was squashed | The first ones decide."""
FILES_SEARCHED = 50
"""Other files searched for a symbol's successor | The rest are not searched."""
FILE_KEYS = 200_000
"""Keys and list items in a configuration file | Only the file or its lines can be anchored, and its keys are unsure."""
CONFIGURATION_FILES = 200
"""Configuration files searched for a key that a note names without its file | Those nearest to the root count."""
FOLDER_FILES = 10_000
"""Files in a folder or a pattern to anchor a note to | Refused; a mention in a note's text is not anchored."""
FOLDER_FILES_READ = 500
"""Changed files of a folder that are searched for what a note names | The note is affected."""
FOLDER_FILES_SHOWN = 200
"""Files in the diff of a folder | The rest are counted."""
DIFF_LINES = 10_000
"""Lines of code in a diff | The diff is left out."""
ASSESSED_TOKENS = 100_000
"""Tokens of old and new code that are compared with a note | The note is `affected`."""
ASSESSED_WORK = 2_000_000
"""Tokens, times edits, times the note's sentences | The note is `affected`."""
INBOX_WAIT_SECONDS = 1
"""Time that the inbox waits for a check of documents | The check goes on, and the page fills in when it ends."""
HIGHLIGHTED_CHARS = 200_000
"""Code that the dashboard highlights on a page | It is shown without colours."""
HIGHLIGHTED_LINE_CHARS = 1_000
"""Code that the dashboard highlights on one line | It is shown without colours."""
TRACK_TARGETS = 100_000
"""Targets of `track` | Refused."""
HISTORY_STEPS = 10_000
"""Steps of `history` | The list is cut."""

# A repository's own documents
MENTION_CHARS = 300
"""Length of a code span, a word or a link in a document | It mentions nothing."""
IMPORT_CHARS = 2_000
"""Length of an import in a document's example | The rest mentions nothing."""
LEAD_IN_CHARS = 600
"""Text kept of what introduces a list, a table row or an example | The rest is not considered."""
DOCUMENT_DEPTH = 40
"""Nesting in a Markdown document, where a list counts twice | What follows may not be read."""
DRIFT_DOCUMENT_BYTES = 1 * MIB
"""Size of a document | It is not checked, and `drift` says so."""
CLAIM_PASSAGE_CHARS = 4_000
"""Characters in a passage of a document | Its names are checked, but not what it says of them."""
SUMMARY_FILES = 20_000
"""Files in a repository whose first `index` checks its documents | It only counts them, and `drift` checks them."""
SUMMARY_SECONDS = 10
"""Time for which a first `index` waits for the check of documents | The check goes on in the background."""
DRIFT_PATHS = 10_000
"""Paths given to `drift` | Refused."""
DRIFT_COMMITS = 20_000
"""Commits of history in which a document's past is looked up | What was removed before them is not found."""
DRIFT_SECONDS = 600
"""Time of one step in checking documents | The check fails."""
DRIFT_CACHE_BYTES = 1_024 * MIB
"""Size of a repository's cache for checking documents | It is emptied."""

# Notes
NOTE_CHARS = 100_000
"""Length of a note, or of a message in a transcript | A note is refused, and a message cut."""
NOTE_ANCHORS = 100
"""Anchors of a note | Refused; further mentions in its text are not anchored."""
ANCHOR_USES = 200
"""Definitions watched for an anchor: values, callees and members | The rest go unseen, and a hint says so."""
OPENED_MODULES = 100
"""Files searched behind a commit's new includes and wildcard imports | A namesake further off is seen later."""
NOTE_CLAIMS = 20
"""Claims about callers and implementations in a note | The rest are not checked."""
NOTE_TAGS = 100
"""Tags of a note | Refused."""
NOTE_ENTITIES = 100
"""Entities, and relations, taken from a note | The rest are left out."""
NOTE_CONFLICTS = 20
"""Notes on the same topic that a new one is compared with | Older ones are not marked as in conflict."""
KEY_CHARS = 1_000
"""Length of a key or a session's name | Refused."""
SECRET_PATTERNS = 100
"""Secret patterns that a team adds | Refused."""
ERASED_EDITS = 10_000
"""Edits of a note that its erasure lists for other servers | The erasure needs approval there."""
NOTICES = 100
"""Masked secrets and private sections that an answer names | The rest are counted."""
DOCUMENT_BYTES = 64 * MIB
"""Size of a document | Refused."""
DOCUMENT_CHARS = 10_000_000
"""Length of a document's text | Refused."""
DOCUMENT_SECONDS = 120
"""Time to read a PDF or a web page | Refused."""
FRONT_MATTER_CHARS = 100_000
"""Length of the YAML front matter of an imported file | That file is rejected."""
IMPORT_PROBLEMS = 1_000
"""Bad rows of an import that are named, and skipped things for each reason | The rest are counted."""
ARCHIVE_DEPTH = 3
"""Levels of zip archives in an import, with the outer one | A deeper one is rejected, and the rest is imported."""
FRONT_MATTER_DEPTH = 30
"""Nesting in the YAML front matter of an imported file | That file is rejected."""
NOTES_AT_ONCE = 10_000
"""Notes confirmed or retired at once; rows on a page; items of any other list | Refused."""
UNDOABLE_REVIEWS = 10_000
"""One caller's decisions that can be undone, with one for each note of a bulk action | The oldest can no longer be."""
NAME_CHARS = 200
"""Length of a namespace, an author, a tag or a user's name | Refused."""
DATABASE_WAIT_SECONDS = 30
"""Time that a write waits for another program's lock on the notes | Refused."""

# Transcripts, dreaming and language models
TRANSCRIPT_LINE_BYTES = 64 * MIB
"""Size of a line of a transcript | The line is skipped, and counted as unreadable."""
TURNS_AT_ONCE = 1_000
"""Turns in one request, or on either side in `get` | Refused."""
DREAM_NOTES = 20_000
"""Notes, and turns, that a dream reads in a namespace | The oldest are left out."""
DREAM_PROPOSALS = 100
"""New proposals of a dream in a namespace | The rest wait for the next dream."""
DREAM_MODEL_CALLS = 20
"""Calls of a language model by a dream in a namespace | The rest wait for the next dream."""
DREAM_PAUSE_HOURS = 24 * 366
"""Hours between dreams | Refused."""
GUIDANCE_CHARS = 4_000
"""Length of the guidance for dreams | Refused."""
MODEL_SECONDS = 120
"""Time for a model's answer | The next provider is tried."""
MODEL_REPLY_TOKENS = 8_192
"""Tokens of a model's reply, its thoughts included | The reply is discarded, and the next provider is tried."""
MODEL_RETRIES = 3
"""Retries of a call to a provider that is busy | The next provider is tried."""
MODEL_WAIT_SECONDS = 60
"""Waiting between those retries, in all | The next provider is tried at once."""
MODEL_ANSWER_BYTES = 1 * MIB
"""Size of a model's answer | The next provider is tried."""
