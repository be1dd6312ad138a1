"""Random prose of several languages, and every kind of enclosure that a call can stand in."""

import json

# Whole sentences, with the marks that protect nothing: apostrophes, inch marks, closed quotations.
SENTENCES = {
    "English": [
        "The tide isn't out yet.",
        'A 5" pipe fits.',
        'I looked for "kale".',
        "See `notes.md` (page 2).",
        "Done!",
    ],
    "German": ["Ich suche „Oslo“.", "Das geht's nicht an.", "Er sagt »nein«.", "Gut (fürs Erste)."],
    "French": ["C’est l'été.", "Elle dit « oui ».", "Voilà, qu'il attende !"],
    "Spanish": ["¡Ya está!", "Dijo “mañana”.", "Lo miro ahora."],
    "Russian": ["Сейчас проверю.", "Он сказал «да».", "Всё готово!"],
    "Chinese": ["我来查一下。", "他说“好的”。", "已完成（第一步）。"],
    "Japanese": ["確認します。", "彼は「はい」と言った。"],
    "Korean": ["확인해 보겠습니다.", "그는 '네'라고 했다."],
    "Arabic": ["سأتحقق الآن.", "قال «نعم»."],
    "Hindi": ["मैं देखता हूँ।"],
}
# The two halves of one sentence.
HALVES = {
    "English": ("You would write ", " and the server runs it."),
    "German": ("Man schreibt ", ", und der Server führt es aus."),
    "French": ("On écrit ", " et le serveur répond."),
    "Spanish": ("Se escribe ", " y el servidor responde."),
    "Russian": ("Вы пишете ", " и сервер отвечает."),
    "Chinese": ("你可以写", "然后服务器会执行。"),
    "Japanese": ("モデルが", "と書くと実行されます。"),
    "Korean": ("모델이 ", "라고 쓰면 실행됩니다."),
    "Arabic": ("تكتب ", " ثم ينفذه الخادم."),
    "Hindi": ("आप ", " लिखते हैं।"),
}
MARKS = ['""', "''", "“”", "‘’", "„“", "‚‘", "«»", "»«", "””", "「」", "『』", "()", "[]", "（）", "【】"]
PAIRS = [
    *((left, right) for left, right in MARKS),
    ("« ", " »"),
    ("``", "``"),
    ("`", "`"),
    ("<code>", "</code>"),
]
BLOCKS = [
    ('"""\n', '\n"""'),
    ("'''\n", "\n'''"),
    ("<pre>\n", "\n</pre>"),
    ("````\n", "\n````"),
    ("~~~text\n", "\n~~~"),
    ("````markdown\n````bash\nls\n````\n", "\n````"),
]


def prose(rng, language):
    separators = [" ", " ", "\n", "\n\n"]
    sentences = rng.choices(SENTENCES[language], k=rng.randint(1, 4))
    return "".join(rng.choice(separators) + sentence for sentence in sentences).lstrip()


def enclosed(call, rng, language):
    """`call` in each kind of enclosure, as it stands between two pieces of prose."""
    start, end = HALVES[language]
    for left, right in PAIRS:
        if left == "`" and "```" in call:
            continue
        # A whole sentence inside, so that only the marks enclose the call.
        lead = rng.choice(["", SENTENCES[language][0] + " "])
        yield f" {start}{left}{lead}{call}{right}{end} "
        yield f"\n{start}{left}{lead}{call}{right}\n"
    for left, right in BLOCKS:
        yield f"\n{left}{call}{right}\n"
    yield f" {start}{call}{end} "
    yield f" {start}````xml \n{call}\n```` "
    yield f"\n````py\nx = 1````\n````\n{call}\n````\n"
    yield "\n" + "".join(f"> {line}\n" for line in call.split("\n")) + "\n"
    yield f"\n{json.dumps({'content': f'Sure. {call}'}, ensure_ascii=False)}\n"
    yield f"\nreply = {f'Sure. {call}'!r}\n"
