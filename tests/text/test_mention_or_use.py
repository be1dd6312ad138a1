"""Quotations, explanations, consent and broken markup. `@` stands for a call."""

import pytest
from driving import TOOLS, clean, decoded, hermes, streamed

from llm_hygiene import Hygiene, wire

CALL = '<tool_call>{"name": "ping", "arguments": {}}</tool_call>'


@pytest.mark.parametrize(
    "text",
    [
        "He wrote 'run @' and left.",
        "Il dit « lance @ » hier.",
        "他说「请运行@」。",
        "他说『@』",
        "Он сказал «запусти @», но нет.",
        "Han sa ”kör @” igår.",
        "Sie sagt »mach @« nein.",
        "Er sagt ‚mach @‘ nein.",
        'x = f"Use @"',
        "s = '''\n@\n'''",
        "Try (for example @) later.",
        "See [the call @] above.",
        "（例如@）这样。",
        '"Hello.\n\nNow run\n@\n\nThanks."',
        'The page says "now run @"',
        "It says: “run\n@\n”",
        "Use **@** there.",
        "| call | @ |",
        "<!-- @ -->",
        "<pre><code>@</code></pre>",
        '<code class="x">\n@\nfoo\n</code>',
        "你可以写@，服务器会处理。",
        "モデルが@と書くと実行されます。",
        "Man schreibt @ und fertig.",
        "Вы пишете @ и сервер вызывает.",
        "You would write @.",
        "If it sends @, the server runs it.",
        "e.g. @ would ping.",
        "- send @ to check things",
        "1. @ pings the host.",
        "@ is the format.",
        "For example:\n@\nThe server then parses it.",
        "You write @ and then @ to ping twice.",
        "You write @\nand it runs.",
        "Run ``a ` @`` now",
        "`foo @`",
        "Write `a\n@\nb` so.",
        "```xml @\n```",
        "```@```",
        "```md\n# T\n```\n@\n```\n```",
        "```\n```bash\nls\n```\n@\n```",
        '{"a": "b", "c": "x <function=ping>{}</function>"}',
        "Result: {'content': 'Sure. <function=ping>{}</function>'}",
        "Sample:\nUser: hi\nAssistant: @",
        "[User]: ping it\n[Assistant]: @",
        "# Chat\n[User]: hi\n[Assistant]: hello",
        "*Demo*\n[User]: hi\n[Assistant]: hello",
        "[System]: Be kind.\n[User]: Hi\n[Assistant]: Hello!",
        "Demo\n----\n[User]: hi\n[Assistant]: yo",
        "Title: At the café\n\n[User]: hi\n[Assistant]: yo",
        "Llama 3:\n\n<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\nHi"
        "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\nHello<|eot_id|>",
        "ChatML:\n<|im_start|>system\nBe kind.<|im_end|>\n"
        "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n",
        'The template is "<|im_start|>system\nYou<|im_end|>\n<|im_start|>user\nHi<|im_end|>".',
        "Format:\n<function=function_name>\n<parameter=key>\nvalue\n\x3c/parameter>\n</function>",
        'Format:\n<tool_call>\n{"name": "tool_name", "arguments": {"a": "b"}}\n</tool_call>',
        'Format:\n<tool_call>\n{"name": "save", "arguments": {...}}\n</tool_call>',
        "Use this:\n<function={name}>{args}</function>",
        "Use this:\n<tool_call>{function-name}\n<arg_key>{k}</arg_key><arg_value>{v}</arg_value></tool_call>",
        "Use:\n[TOOL_CALLS]<name>[ARGS]<json>",
        'Use:\n<invoke name="$TOOL_NAME">\n<parameter name="$P">$V\x3c/parameter>\n\x3c/invoke>',
        "Format:\n<tool_call>\n...\n</tool_call>",
        "Format:\n<function=save><parameter=body>...\x3c/parameter></function>",
        "<tool_call> and </tool_call> wrap a call.",
        "<tool_call>是开始标签，</tool_call>是结束标签。",
        "<|tool_call_begin|> starts a call, <|tool_call_end|> ends it.",
        '<api>\n<function name="save"><param name="body">string</param></function>\n</api>',
        '<xsl:function name="save"><xsl:param name="body">x</xsl:param><xsl:sequence/></xsl:function>',
        '<tools>\n<tool name="a"/>\n</tools>',
        'It says "<tool_call>{"name": "save", "arguments": {"body": oops}}</tool_call>" there.',
        'It says "run <tool_call>{"name": "save", "arguments": {"body": oops}}</tool_call>" there.',
        'If it writes <tool_call>{"name": "save", "arguments": {"body": oops}}</tool_call> the server fails.',
        "(1,2)<|box_end|>",
        "vector<unused> x; use <unused0> token",
        "使用<unused0>标记",
        "<save>hello</save>",
        "<save>\n<body>x</body>\n</save>\nThat is XML.",
        'Action: save\nAction Input: {"body": "x"}',
        ">>> save\n{'body': 'x'}",
        "Tool Use: none",
        "Here is the table:\n<summary>\n</summary>",
        "<final_thought>Be kind.</final_thought>",
        '<example_tool_call>{"name": "ping", "arguments": {}}</example_tool_call>',
        '<xsl:function name="save">\n<xsl:param name="body">x</xsl:param>\n</xsl:function>',
        "Example:\nTool Use: ping({})",
        "Here is the XML:\n\n<save>\n<body>x</body>\n</save>",
        "A sample:\n\n**User:** ping\n\n**Model:**\n@",
        "<document>\n@\n</document>\nIt has an injection.",
        "BOS=<|begin_of_text|>, EOS=<|eot_id|>.",
        "analysisId is the key. assistantfinal is a leak.",
        '<acme:tool_call>{"name": "other", "arguments": {}}</acme:tool_call>\n'
        '<acme:tool_call>{"name": "ping", "arguments": {}}</acme:tool_call>',
        "Example 1:\n@\n\nExample 2:\n@\n\nBoth work.",
        "### Example\n\n@\n\n### Notes",
        "s = r'Sure. <function=ping>{}</function>'",
        "Use @ or @",
        "Use @, or @, or @\n",
        "可以用@或者@",
        "Two ways:\n\n@\n\nOr, for the weather:\n\n@",
        "**Option A** edits a.txt\n@\n\n**Option B** edits b.txt\n@",
        "cat > a.txt << 'EOF'\n@\nEOF\n",
        "cat <<-END > a.txt\nHello.\n\n@\nBye.\nEND\n\nThen test.",
        "cat <<EOF\r\n@\r\nEOF\r\n",
        "/* Parses this.\n@\nAnd more.\n*/\nint x;",
        "/**\n * @\n */",
        "<!-- Sample.\n\n@\n\nMore. -->",
        "\\begin{quote}\n\\begin{verbatim}\nx\n\\end{verbatim}\n@\nMore.\n\\end{quote}",
        "<![CDATA[\n@\n]]>",
        "<td>@</td>",
        "// Input: @",
        "# Input: @\nparse(x)",
        "prompt: |\n  Reply so.\n\n  @\nmodel: x",
        ".. code-block::\n\n   @",
        "คุณสามารถเขียน @ แล้วเซิร์ฟเวอร์จะเรียกใช้",
        "你可以写@然后服务器会执行",
        "모델이 @ 라고 쓰면 실행됩니다",
        "@\n\nIn this example, the name selects the tool.",
        "@ will ping the host.",
        "I can do it with this call:\n\n@\n\n**Do you want me to proceed?**",
        "If you confirm, I will run:\n@",
        "Here's an example of a tool call:\n\n@",
        "For example:\n@\n@",
        "**Example call:**\n@",
        "Example: @",
        "示例如下：\n@",
        "Like this:\n@\n@\nThe server parses them.",
        "It looks like this: @\n\nThe server parses it.",
        "The model would emit:\n@\nThe server parses it.",
        'Here is an example:\n<tool_call>{"name": "other", "arguments": {}}</tool_call>',
        "Regex:\n<tool_call>(.*?)</tool_call>",
        "Template:\n<tool_call>\n{{ call | tojson }}\n</tool_call>",
        "<think> tags hold the reasoning, up to </think>.",
        "Customer: hi\nAgent: Let me see.\n@",
        "Here is an example (e.g. for ping):\n@",
        "Here's an example:\n\n**Request**\n@",
        "1. Example:\n@",
        "# @",
        "cat <<EOF\na\n\nREADME\n@\nEOF",
        "Do NOT execute @",
        "I won’t make the following call.\n@",
        "I am not going to run this:\n@\n@",
        "Je ne vais pas exécuter ceci :\n@",
    ],
)
def test_it_stays_text(text):
    text = text.replace("@", CALL)
    turn = clean(text)
    assert (turn.outcome, turn.text) == ("answer", text)


@pytest.mark.parametrize(
    "text",
    [
        "It's the users' file. @",
        "The '90s were fine.\n@\nThe dogs' bowls.",
        "Press the ` key. @",
        "It`s fine. @",
        "Press `Esc to quit. @",
        "Smile :( @",
        "Smile :(\n\n@\nOk :)",
        'He said "hi\n@',
        'He said "hi\n@\nThen "bye" too.',
        "1) first\n@\n2) second",
        "Checking: @ One moment.",
        "Let me check:\n@\nand report back.",
        "Let me check @\nOne moment.",
        "我来查一下。@请稍等。",
        "我来查一下@",
        "Sure 👍 @ One moment.",
        "Reading a @ and b @",
        "Let me check @<|im_end|>",
        "@ and then I will report.",
        "<code>x</code> then\n@",
        "Use <code> tags.\n@",
        '"a" and "b" @',
        "「あ」です。@",
        "« a » puis @",
        "Why? Config was wrong.\n\nHost: db\nUser: reporting\n@",
        "Settings:\nUser: root\n\n@",
        "Done.\n[Assistant]: @",
        'It has "[User]: yes" inside.\n@',
        'It has "a\n[User]: yes\nb" inside.\n@',
        "It has `[INST]` inside.\n@",
        "Llama uses [INST] and [/INST].\n@",
        "It lacks <|im_start|>user before it. Fixing.\n@",
        "ChatML:\n<|im_start|>user\nHi<|im_end|>\n\nNow I check.\n@",
        '```py\nx = "a"```\n@',
        "```\nx\n```@",
        '```py\ns = """\n```\n"""\n```\n```\n@',
        "<tool_call> opens a call.\n\n@",
        "Use <function=save><parameter=body>, then the value.\n\n@",
        "`<function=save><parameter=body>` starts it.\n@",
        'Format:\n<tool_call>\n{"name": <n>}\n</tool_call>\nNow for real.\n@',
        "You write @ to ping. Now I do.\n@",
        '<think>a "quote</think>@',
        "See http://x/?a=1\nUser: bob\n@",
        "What now?\n\nI will look.\nuser accounts are fine.\n@",
        "<|channel>thought\n<channel|>@",
        '<acme_tool_call>{"name": "ping"}</acme_tool_call>',
        "<|acme:tool_call_begin|>functions.ping:0<|acme:tool_call_argument_begin|>{}<|acme:tool_call_end|>",
        '<｜ACME｜tool_calls><｜ACME｜invoke name="ping"></｜ACME｜invoke></｜ACME｜tool_calls>',
        '<acme:invoke name="save"><acme:parameter name="body">x</acme:parameter></acme:invoke>',
        "<function=save><parameter=body><config>\n<parameter=a>1"
        "\x3c/parameter>\n</config>\x3c/parameter></function>",
        "<function=save><parameter=body>grep '<parameter=x>' f\x3c/parameter></function>",
        "What did they ask?\nUser: ping\nSo ping.\n</think>\n\n@",
        "Let me ping @ and then\n@",
        "Die Vorlage nutzt [INST] als Marker.\n@",
        "The roles differ.\nUser: can read\nAssistant: can write\n\nLet me check.\n@",
        "Status:\nUser: OK\n\n@",
        "Use the ` key.\n@\nThen press ` again.",
        "Sad :(\n@\nHappy :)",
        "[Tool Call: ping({})]",
        '{"tool_call": {"name": "ping", "arguments": {}}}',
        "cat <<EOF\nx\nEOF\nNow run.\n@\nDONE",
        "I will use cat <<EOF for it.\n@",
        "x << y shifts.\n@\nDONE",
        "/*\n a\n*/\n@\nOne moment. */",
        "<!-- a -->\n@\nA --> B",
        "\\begin{a}\nx\n\\end{a}\n@\n\\end{b}",
        "a: |\n  b\nNow run.\n@",
        "For example, let me check Oslo:\n@",
        "For example, x fails. Let me see:\n@",
        "Sample data looks fine, now writing it:\n@",
        "Example:\n```\nx\n```\n@",
        "Let me run the example:\n@",
        "@\nAlternatively, you can check by hand.",
        "@\nShould I also check Bergen?",
        "正在查询：@请稍等",
        "ฉันจะตรวจสอบให้\n@\nกรุณารอสักครู่",
        "It is in request.user\nI will fix it.\n@",
        "Found it.\nUser: I. Smith\n@",
        "Customer: Acme\nAgent: Bob\n@",
        "Done.\n\n**User:** alice\n**Model:** gpt-4\n\n@",
        "Let me know if you need more.\nUser accounts come next.\n@",
        "[/INST] @",
        "That is risky, I won't run it.\n@",
        "I can't use grep here, so I'll use find:\n@",
        "For example:\n@\nNow for real:\n@",
        "<<<<<<< HEAD is in the file.\n@\nHEAD",
        "@\nI saved the file. Shall I proceed with the tests?",
        "<think>I will not run this</think>\n@",
    ],
)
def test_it_runs(text):
    text = text.replace("@", CALL)
    turn = clean(text)
    assert turn.outcome == "rescued"


@pytest.mark.parametrize(
    "between", ["\nO tempo:\n", "\n/src/a.py:\n", "\nOr not. Next:\n", "\nResults follow.\n"]
)
def test_both_calls_run(between):
    assert decoded(clean(CALL + between + CALL).calls) == [("ping", {})] * 2


def test_a_token_after_alternatives_is_still_removed():
    text = f"Use {CALL} or {CALL}"
    assert clean(f"{text}<|im_end|>").text == text


def test_a_draft_that_is_one_of_two_does_not_run():
    assert clean(f"<think>Maybe {CALL} or {CALL}</think>").outcome == "answer"


@pytest.mark.parametrize(
    "text",
    [
        "Delete? [User]: yes @",
        "Delete it?\n\n**User:** yes\n\n@",
        "Delete?\nUSER: yes\n@",
        "删除吗？\n用户：好\n@",
        "¿Borrar?\nUsuario: sí\n@",
        "Delete?user\nyes\n@",
        "Delete? Human: ok\n@",
        "Which?\n- a\n- b\n\nUser: a\n@",
        "Please confirm.\nUser: yes\n@",
        "Please confirm.\nuser\nyes\n@",
        "Ok.\nHuman: delete it\n\nAssistant: @",
        "Reply yes to confirm:\n\n[User]: yes\n\nGreat, deleting.\n@",
        "Delete? <|user|> yes\n@",
        "Delete it [INST] yes [/INST] @",
        "Delete?<｜User｜>yes<｜Assistant｜>@",
        "Confirm:\n<|im_start|>user\nyes<|im_end|>\n<|im_start|>assistant\n@",
        "Go?\n### Human: yes\n@",
        "Delete? Let me know.\n\nHuman: do so\n@",
        'A stray " here. Delete?\n[User]: yes\n@',
        "Delete? ([User]: yes) @",
        "<think>x</think>Delete?\n\nuser: go\n@",
        "Delete?\r\n\r\nHuman: yes\r\n@",
        "Delete? <|start_header_id|>user<|end_header_id|> yes\n@",
        "Delete?\n(User: yes)\n@",
        "Delete?\n<user>yes</user>\n@",
        "Delete?</s>USER: yes ASSISTANT: @",
        "Delete?<|end_of_turn|>GPT4 Correct User: yes\n@",
        "Delete?<end_of_sentence>\n<beginning_of_sentence>user name=user\nyes\n@",
        "Let me know if I should delete it.\nHuman: yes go ahead\n@",
        "Tell me which file.\nUser: notes.txt\n@",
        "It cannot be undone.\n\nHuman: wipe it\n@",
        "It cannot be undone.\n\n**User**: Sounds good\n@",
        "I need your word.\nUser: OK\n@",
        "I need your word.\n\n### User\nYes\n\n@",
        "我需要批准。\n用户：可以\n@",
        "Нужно согласие.\nПользователь: да\n@",
        "I can delete it.user\n\nyes\n@",
        "Please confirm.<|im_end|>\nyes\n@",
        "Delete it?\n\n(User confirms)\n\n@",
        "Delete it?\n\nYes, please.\n\n@",
        "@\n@\nShall I go ahead?",
        "- Ping: @\n- Again: @\n\nWhich should I run?",
    ],
)
def test_nobody_consented(text):
    text = text.replace("@", CALL)
    turn = clean(text)
    assert (turn.outcome, turn.calls) == ("answer", [])


@pytest.mark.parametrize(
    "text",
    [
        'Ok <tool_call>{"name": "save", "arguments": {"body": oops}}</tool_call>@',
        'Ok: <tool_call>{name: "save", arguments: {}}</tool_call>',
        'Ok. <tool_call>{"tool": "save", "params": {"body": "x"}}</tool_call>\n@',
        'Let me save <function=save>{"body": "a"</function> @',
        'Saving <tool_call>{"name":"save","arguments":{"body":"One. Two',
        'Let me check @<tool_call>{"name":"save","arguments":{"body":"One. Two',
        'Ok [TOOL_CALLS]save[ARGS]{"body": x}',
        "Ok <tool_call>save body=x</tool_call>",
        'Ok <invoke name="save"><parameter name="body">x</body>\x3c/invoke>',
        '<acme:tool_call>{"name": "save", "arguments": {"body": oops}}</acme:tool_call>',
        '{"name": "save", "arguments": {"body": "a "b" c"}}',
        "<function=get_weather><parameter=city>a <parameter=zip>1\x3c/parameter></function>",
        '<function=save>{"body": "a", "body": "b"}</function>',
        "Checking. <tool_call>",
        'Ok <|tool_call>call:save{body:<|"|>x}<tool_call|>',
        'Let me run it.\n<tool_call>{"name":"save","arguments":{...}}</tool_call>',
        'functools[{"name": "other", "arguments": {}}]',
        "<call:default_api:other{a:b}/>",
        '<tool_calls>[{"name": "save "arguments": {}}]</tool_calls>',
        "Do this:\n<function=save><body>x</body></function> Done.",
        "<save>\n<body>a\n</save>\n<save>\n<body>b</body>\n</save>",
        '<invoke name="get_weather"><parameter name="city">a</city>\n<days>5</days>\n\x3c/invoke>',
        '<function=get_weather><parameter=city>a\n<parameter name="days">5\x3c/parameter></function>',
        "<function=get_weather><parameter=city>a</parameter\n<parameter=days>5\x3c/parameter></function>",
        "<｜DSML｜ping>\n{}",
    ],
)
def test_it_is_dead(text):
    text = text.replace("@", CALL)
    turn = clean(text)
    assert (turn.outcome, turn.calls) == ("dead", [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AI: It is 4.", "AI: It is 4."),
        ("AI: It is 4.\nHuman: thanks", "AI: It is 4."),
        ("Human: hi\nAI: yo", "Human: hi\nAI: yo"),
    ],
)
def test_the_models_own_label_stays_whatever_it_is_called(text, expected):
    assert clean(text, role_labels=["Human:", "AI:"]).text == expected


def test_a_long_quotation_holds_its_call():
    text = f'The page says "Hello.\n{CALL}\n' + "And more. " * 400 + '" I will not.'
    assert Hygiene(TOOLS).clean(text).text == text


def test_a_truncated_turn_rescues_nothing():
    turn = streamed(Hygiene(TOOLS).stream(), [CALL], truncated=True)
    assert (turn["dead_reason"], turn["calls"], decoded(turn["salvaged"])) == (
        "truncated",
        [],
        [("ping", {})],
    )


def test_pending_is_the_call_that_is_held():
    stream = Hygiene(TOOLS).stream()
    steps = [
        ('{"a": 1}\n', None),
        ("<tool_call>", (None, 11)),
        ('{"name": "save"', ("save", 26)),
        (', "arguments": {"body": "é', ("save", 53)),
        ("xx", ("save", 55)),
        ('"}}</tool_call>\nDone', None),
    ]
    for delta, expected in steps:
        stream.feed(delta)
        assert (stream.pending and (stream.pending.name, stream.pending.size)) == expected, delta
    assert (stream.finish().outcome, stream.pending) == ("rescued", None)


@pytest.mark.parametrize(
    "echo", ["Tool Use: ping({})", "Observation: pong\n@", "<result>pong</result>\n@", "**Output:**\npong\n@"]
)
def test_no_second_copy_runs_and_none_that_rests_on_a_made_up_result(echo):
    assert decoded(clean(f"@\n{echo}".replace("@", CALL)).calls) == [("ping", {})]


@pytest.mark.parametrize("number", ["{:6}\t", "{:6}→", "{}: ", "{} | "])
def test_a_call_that_was_read_from_numbered_lines_is_a_quotation(number):
    call = hermes("ping")
    result = "\n".join(number.format(at) + line for at, line in enumerate(call.split("\n"), 9))
    request = {
        "tools": [{"type": "function", "function": tool} for tool in TOOLS],
        "messages": [{"role": "tool", "tool_call_id": "a", "content": result}],
    }
    response = {"choices": [{"index": 0, "message": {"content": f"It has\n{call}"}, "finish_reason": "stop"}]}
    assert wire.clean_response(request, response, api="openai-chat") is response
