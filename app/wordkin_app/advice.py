"""How the API and the command line word the library's advice."""

from wordkin.errors import Wording

OVER_HTTP: Wording = {
    "promote": 'To make {model} live: PUT /models/{name}/aliases/live {{"version": {number}}}',
    "build_index": "PUT /models/{model}/index builds it.",
    "load_catalogue": "Load one with PUT /models/{name}/items.",
    "allow_unknown_texts": 'To give them zeros, send "unknown": "zero". To give them placeholders, start the server with '
    "WORDKIN_EMBED_PLACEHOLDERS=true.",
    "replace_demo": "This demo learnt from Python's own source, so it knows such words as socket and thread. For English, "
    'put a text such as text8.zip in the corpora folder, and POST /train {{"corpus": "text8.zip"}}.',
}
IN_A_TERMINAL: Wording = {
    "promote": "To make {model} live: `wordkin promote {model}`",
    "build_index": "`wordkin index {model}` builds it.",
    "load_catalogue": "Load one with `wordkin items FILE --model {name}`.",
    "allow_unknown_texts": "With `--unknown zero`, they get zeros.",
}
