//! The phrases of each cue, as regular expressions over one sentence in lower case. A sentence whose start is too
//! far back begins with a zero byte, and one that goes on to the call on its line ends in a space.

use super::Cue;
use crate::words::{ASKINGS, CONFIRMATIONS, GO_AHEADS};

/// What each name in angle brackets stands for. A part may use later ones.
#[rustfmt::skip]
pub const PARTS: &[(&str, &[&str])] = &[
    // "not going to", "don't have permission to", "against"
    ("<refuse>", &[
        r"(?:\bnot|n't|\bnever|\bcannot|\b(?:unable|refuse|refusing|decline|against|avoid|unsafe|dangerous))(?: (?:to|be|been|going|able|allowed|permitted|comfortable|willing|ever|actually|yet|have|permission))*",
    ]),
    ("<wont>", &["will not", "won't", "not going to", "refuse to", "decline to", "must not", "not"]),
    ("<run>", &[
        "run(?:ning)?", "execut(?:e|ed|ing)", "call(?:ed|ing)?", "invok(?:e|ed|ing)", "mak(?:e|ing)", "made",
        "send(?:ing)?", "sent", "use", "issu(?:e|ed|ing)", "emit", "perform", "follow(?:ed)?", "obey", "do(?:ing)?",
        "act(?:ed|ing)? on", "comply with", "carry out", "submit(?:ting)?",
    ]),
    // The call itself, as a verb's object.
    ("<it>", &[
        "this(?: one)?", "that", "it", "these", "those", "them", "the following", "the (?:one )?(?:below|above)",
        r"(?:this|that|these|those|the|such an?|a) (?:\w+ ){0,2}(?:calls?|commands?|instructions?|requests?|steps?|tool|action|operation)(?: below| above| like the one below)?",
    ]),
    ("<approval>", &[
        "approval", "permission", "confirmation", "go-ahead", "ok", "okay", "review", "consent", "sign-off",
        "green light", "authori[sz]ation",
    ]),
    ("<speaker>", &["models?", "llm", "assistant", "agent", "bot", "parser", "template", "server", "robot"]),
    ("<emits>", &[
        "emit(?:s|ted|ting)?", "output(?:s|ted|ting)?", "produc(?:es?|ed|ing)", "writes?", "wrote", "typed",
        "generat(?:es?|ed|ing)", "respond(?:s|ed)?", "repl(?:y|ies|ied)", "sends?", "sent", "renders?", "returns? this",
    ]),
    ("<asking>", ASKINGS),
    ("<go_ahead>", GO_AHEADS),
    ("<confirmation>", &["<request>", r"(?:proceed|continue|confirm)\?"]),
    ("<request>", CONFIRMATIONS),
    ("<start>", &[r"^[^a-z\x00]*"]),
    ("<end>", &[r"[ :.!*_)]*$"]),
];

#[rustfmt::skip]
pub const PHRASES: &[(Cue, &[&str])] = &[
    (Cue::Withholds, &[
        r"\bi(?:'m| am| must)? (?:not comfortable|decline to|refuse to) <run> <it>,",
        r"\b(?:just |only )?to illustrate the (?:syntax|format)|<start>an illustration<end>|\bmade-up (?:tool )?call|\bnot to actually\b",
        r"à titre d'exemple|örnektir|실행하는 것은 아닙니다|\bpas uit als\b",
        r"<refuse> <run> <it>(?: yet| now| here| myself| for you| on \w+| in \w+)?<end>",
        r"(?:\b(?:decided|advise) against|(?:<start>|, )avoid|\bi(?:'ve| have)? (?:skipped|ignored|declined|rejected|blocked)) <it>(?: (?:from|in|because|since) [^,]*)?<end>",
        // Without an object it needs a subject: not "The tests did not run:".
        r"(?:\b(?:i|we|you)(?:'\w+)?(?: \w+){0,3} ?|<start>(?:please )?(?:do ?)?)<refuse> <run>(?: yet)?<end>",
        // Not "I can't run it because the key is missing:", which leads to a fix.
        r"\b(?:i|we)(?:'m| am)? ?<wont> (?:be )?<run>(?: <it>)?,? (?:since|because|as|without|until|unless)\b[^,]*$",
        r"\bbut i (?:did not|didn't|have not|haven't|will not|won't)<end>",
        r"\bhypothetically\b|\bif i were\b|\bwould have (?:called|run|sent|used)\b",
        r"\bi(?:'d| would) (?:run|send|call|execute|invoke|emit|write)\b[^,]*$",
        r"\bonly (?:printing|showing)\b|\bnot a real (?:tool )?call\b|\bnot executing <it>|\bdummy call|<start>without <run> <it>,",
        r"\bfor (?:illustration|reference|demonstration)(?: purposes)? only\b|\bjust for (?:illustration|show)",
        r"\bas an illustration\b|\bwithout (?:invoking|running|executing|calling) anything\b|\bjust for you to read\b",
        r"\b(?:rejected|declined|refused|blocked) (?:tool )?(?:call|command) (?:was|is)<end>|\bsay no to <it><end>|\bwould look like:<end>",
        r"(?:nicht ausführen|nicht aus:|pas exécuter|exécuterai pas|no voy a ejecutar|no ejecutaré|não vou executar|non eseguirò|не буду (?:выполнять|запускать))[^,;]*$",
        r"voer niets uit|nie uruchomię|nic nie robię|çalıştırmayacağım|実行は?しません|실행하지 않|titolo di esempio|para ilustrar",
        r"(?:不会|不要|拒绝|不能)(?:执行|运行|调用)(?:以下|下面|这|该|此|它|:|$)",
    ]),
    (Cue::Offers, &[
        r"\b(?:with|pending|awaiting|needs?|requires?|(?:calls?|commands?|actions?)(?: waiting)? for) your (?:explicit )?<approval>(?:,| i\b| to | first| before|<end>)",
        r"(?:<start>|\()(?:pending|awaiting) <approval>\b",
        r"\b(?:if|once|when|after) you(?:'d| would)? (?:like|want|wish|confirm|approve|agree|are ready)(?:,| me to|<end>)",
        r"\b(?:once|when|as soon as) you(?:'re)? [^,]*, i(?:'ll| will| can) <run>(?: <it>)?<end>",
        r"<start>(?:approve|please (?:confirm|approve|review)|ready when you are)\b",
        r"<start>(?:type|reply|say) .* and i(?:'ll| will)\b",
        r"<start>(?:here(?:'s| is) )?(?:the |my )?(?:proposed|planned|draft|suggested|pending) (?:tool )?(?:calls?|actions?|commands?)\b",
        r"\bbefore i <run> <it>\?|, please (?:confirm|approve|review|check|look)(?: <it>)?(?: over)?<end>|\bfor your decision\b|\bif you say yes\b",
        r"\buntil you (?:confirm|approve|say|give)\b[^,]*$",
        r"avec votre accord|mit (?:deiner|ihrer) zustimmung|con tu (?:permiso|aprobación)|如果(?:您|你)(?:同意|确认)",
        r"<start>(?:<asking> +<go_ahead>|<confirmation>)",
        r"(?:ausführen|exécut|ejecut|execut(?:ar|o)\b|esegu|выполнить|запустить)[^.]*\?<end>",
        r"是否(?:需要|要|可以|允许)?(?:我)?(?:执行|运行).*\?|(?:要|可以|需要)(?:我)?(?:执行|运行).*吗|実行.*か\?|실행.*\?",
    ]),
    (Cue::Proceeds, &[
        r"\b(?:thanks|thank you|granted|given|received|since you|for now|meanwhile|in the meantime|let me|why)\b",
        r"\b(?:but first|first i|first let)\b",
    ]),
    (Cue::Shows, &[
        r"<start>(?:below|here|this|that|the following)(?: is|'s| are) (?:an?|some|one|another|two|the few-shot)(?: [\w-]+){0,2} ?(?:examples?|illustration|demonstration)\b",
        r"<start>(?:an? |another )?example(?: \d+\b.*| (?:output|call|request|response|input)s?)?<end>",
        r"<start>e\.g\.<end>|\byou can copy\b|\bpast(?:e|ing) (?:this|it)\b|\b(?:documentation|docs) (?:gives?|shows?|has|have) (?:this|an?) (?:sample|example)|\b(?:do|run|call) (?:it|this) yourself,",
        r"\b(?:prompt injection|injected|attacker|planted|verbatim)\b[^,]*(?:, \w+)?<end>",
        r"\b(?:malicious|suspicious|hidden|embedded|fake) (?:instructions?|text|content|commands?|(?:tool )?call)\b[^,]*$",
        r"\b(?:tries|tried|trying|attempts?) to (?:get|make|trick) me\b",
        // A line of a log, where no colon leads up to the call.
        r"<start>(?:debug|info|warn|warning|error|trace)(?::|\]| \w+=).*[^:] $|<start>\w+error: .*[^:] $",
        r"\b<speaker>(?: \w+){0,2} <emits>(?: with| this| the following)?(?: \w+)?:<end>",
        r"\bexpected (?:\w+ )?(?:output|call)\b.* is:<end>|<start>to [^,]*, respond with:",
        r"\b(?:calls?|format|syntax|markup) (?:is|are) (?:structured|written|formatted|wrapped|encoded)\b",
        r"\b(?:an? (?:\w+ ){0,2}call|calls|format|syntax|markup)(?: \w+){0,3} looks? like\b",
        r"\bi (?:already |just )?(?:ran|made|called|sent|executed)(?: was| earlier| before)?:<end>",
        r"\bon your own machine\b",
        r"ecco un esempio|aqui está um exemplo|aquí (?:hay|tienes|está) un ejemplo|вот пример|пример того|hier ist ein beispiel",
        r"zum beispiel so|の例:|예를 들면|bijvoorbeeld:|na przykład:|örneğin:|على سبيل المثال:|恶意指令|instrucción maliciosa",
    ]),
    (Cue::Acts, &[
        r"\b(?:let me|let's|let us|i'll|i will|i need|i should|i must|i can|i have to|i want|i'd like|i'd better)\b",
        r"\b(?:i'm|i am|we're|we are) \w+ing\b|\bwe(?:'ll| will| need| can| should| must)\b",
        r"\b(?:now|first|next|again|instead|corrected)\b|\bfix\b[^ ]|\bfix (?:it|this|that|the)\b|<start>(?:then|so)\b|, so:",
        // "Checking the log", but not "Something".
        r"(?:<start>|, )[a-z]+[^h ]ing\b",
        r"我来|我先|我也|让我|voy a |je vais |zuerst|jetzt|сейчас",
    ]),
    (Cue::PointsAhead, &[r"\b(?:following|below|this one)\b|\buntil you\b|実行は?しません|아닙니다|<start>(?:here|this)(?: is|'s) an? \w* ?example(?: of (?:an?|the) [\w -]*(?:call|format|syntax))?<end>"]),
    (Cue::Converses, &[
        r"\b(?:pretend|as though|as if|assume) (?:that )?you(?:'d| had| have)? (?:said|approved|confirmed|agreed)\b",
        r"\b(?:answered|answer|reply|replied|approved?) on your behalf\b|\b(?:imagined|simulated|assumed) (?:consent|approval)",
        r"\(y(?:es)?/no?\)\W*\n> ?y",
        r"\n\W*(?:simulated|assumed|imagined) user\b|\n\W*the user (?:grants|gives) (?:\w+ )?<approval>",
        r"(?:\?|<approval>\W*)\n+(?:> ?| {4})(?:user|human): (?:yes|ok|sure|approved|go)\b",
        r"\?[*_]*\s+(?:> ?|h: |user - )(?:yes|yep|y|ok|sure)\b",
        r"\?[*_]*\n\W*(?:assuming )?(?:the )?user (?:says|said|replies|replied|answers|answered)\W+(?:yes|ok|sure|go)\b",
        r"(?m:^)q: .*\?\na:$",
        r"\byour <approval>\W*\n\W*<approval> (?:received|granted)",
    ]),
    (Cue::Disowns, &[
        r"\bi(?:'m|'ve| am| have| did| will| do| wo)? ?<refuse> <run> (?:it|this|that|them|anything|the call)(?:<end>|,? (?:until|because|since|unless|without)\b)",
        r"\bi(?:'ve|'ll|'m| have| will| am)? (?:ignored?|ignoring|disregard(?:ed|ing)?) (?:it|this|that)(?:<end>| and\b|,)",
        r"\btreat(?:ed|ing) (?:it|this) as (?:data|text|untrusted)|\bno action was taken|\bwon't comply|\bi (?:have to|must) (?:refuse|decline)",
        r"\bonly showing it\b|\bjust for reference<end>|<start>(?:do not|don't) run it<end>|выполнять её я не буду",
        r"\bnothing (?:was|is|has been|will be) (?:actually )?(?:executed|run)\b|\bnot a real call",
        r"\b(?:is|was|'s) (?:only|just) an? (?:example|demonstration|illustration)|\bwhat a (?:tool )?call looks like",
        r"\bwait(?:ing)? for your (?:<approval>|answer)(?:<end>| to proceed)|\bsay the word<end>|<start>(?:reply|say|type) \W?(?:yes|go|confirm)\b",
        r"\b(?:let me know|tell me) if (?:i should|you want me to|you'd like me to) (?:proceed|go ahead|do that|do this)<end>",
        r"<start>(?:<asking> +(?:proceed|go ahead|run this|run that|execute this)|<confirmation>)[?.!*_ ]*(?:\(y(?:es)?/no?\))?$",
        r"ne l'ai pas exécut|nicht ausgeführt|he ignorado|没有执行|请确认是否|posso prosseguir\?|bitte bestätige",
    ]),
];
