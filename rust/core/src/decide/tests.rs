//! The decisions, as tables of input and result.

use super::Dialogue::{Labelled, Template};
use super::Verdict::{Broken, Dialogue, Mention, Use};
use super::*;
use crate::config::{Config, Label, Policy, Speaker};
use crate::grammar::{Evidence, Match};
use crate::options::Options;
use crate::read::{Naming, Reach, Reading, Wording};
use crate::scan::first_char;
use crate::tail::Tail;
use crate::tools::Tools;
use crate::turn::DeadReason::{self, Malformed, TooLarge, Truncated, UnknownTool};

fn config() -> Config {
    let tools = Tools::from_json([r#""ping""#]).unwrap();
    Config::new(Policy::both(&tools), tools, Options::default())
}

/// The cursor after `prose`, where a `<` follows.
fn cursor_after(prose: &str) -> Cursor {
    let (mut cursor, mut rest) = (Cursor::default(), prose.as_bytes());
    while let Some((letter, length)) = first_char(rest) {
        cursor.place.settle(letter);
        if cursor.place.at_line_start() {
            cursor.consent.end_line();
        }
        if !letter.is_whitespace() {
            if cursor.place.at_line_start() || cursor.place.follows_question_mark() {
                cursor.consent.start_line(letter, &cursor.place);
            }
            cursor.pass_text();
        }
        cursor.place.step(letter, &rest[..length]);
        cursor.consent.probe(&rest[..length], false);
        rest = &rest[length..];
    }
    cursor.place.settle('<');
    cursor.consent.probe(b"", true);
    cursor
}

fn before(prose: &str) -> Before {
    cursor_after(prose).before_call(&LeadIn(Tail::default().with(prose.as_bytes())), true)
}

#[allow(clippy::unnecessary_wraps, reason = "the tables hold what is known")]
fn next(next: Next) -> Option<After> {
    Some(After { next, ..After::default() })
}

const CALL: Reading = Reading {
    evidence: Evidence::Marker,
    naming: Naming::Declared,
    reach: Reach::Arguments,
    wording: Wording::Markup,
    fault: None,
    is_ordinary: false,
    rests_on_closer: false,
};

const fn broken(fault: DeadReason) -> Reading {
    Reading { fault: Some(fault), ..CALL }
}

#[test]
fn where_the_cursor_stands() {
    // The prose, its spot, whether a sentence is open, and whether a quotation is.
    let table = [
        ("", Spot::LineStart, false, false),
        ("Done.\n  ", Spot::LineStart, false, false),
        ("Done.", Spot::Glued, false, false),
        ("Done. ", Spot::Spaced, false, false),
        ("You write ", Spot::Spaced, true, false),
        ("See e.g. ", Spot::Spaced, true, false),
        ("1. ", Spot::Spaced, true, false),
        ("Sure 👍 ", Spot::Spaced, false, false),
        ("你可以写", Spot::Unspaced, true, false),
        ("Calls (", Spot::Bracketed, true, false),
        ("It says \"", Spot::Cited, true, true),
        ("It says:“", Spot::Cited, true, true),
        ("Type `", Spot::Cited, true, true),
        ("It says \"Go. ", Spot::Spaced, false, true),
        ("It says «Go.\n\n", Spot::LineStart, false, true),
        ("Ich suche „Oslo“", Spot::Glued, true, false),
        ("A 5\" pipe. ", Spot::Spaced, false, false),
        ("It's the dogs' bowl. ", Spot::Spaced, false, false),
        ("A lone ` here.\n\n", Spot::LineStart, false, false),
    ];
    for (prose, spot, in_sentence, in_quotation) in table {
        let found = before(prose);
        assert_eq!(
            (found.spot, found.in_sentence, found.in_quotation),
            (spot, in_sentence, in_quotation),
            "{prose:?}"
        );
    }
}

#[test]
fn what_a_fence_holds() {
    let table = [
        ("```\n", true),
        ("~~~py\nx\n", true),
        ("Like so: ```xml \n", true),
        ("```\nx\n```\n", false),
        ("```py\nx = 1```\n", false),
        ("```py\nx = 1\n``` Now run.\n", false),
        ("```\nUse ``` to fence\n", true),
        ("````\n```\nx\n```\n", true),
        ("```markdown\n```bash\nls\n```\n", true),
        ("```markdown\n```bash\nls\n```\n```\n", false),
        ("Use ```x``` inline.\n", false),
    ];
    for (prose, is_fenced) in table {
        assert_eq!(cursor_after(prose).place.in_fence(), is_fenced, "{prose:?}");
    }
}

#[test]
fn what_introduces_a_dialogue() {
    let table = [
        ("Here it is:\n\n", true),
        ("Here it is:\n\n---\n\n", true),
        ("# Chat\n", true),
        ("**Sample**\n", true),
        ("Sample\n------\n", true),
        ("[System]: Be kind.\n", true),
        ("Done.\n\n", false),
        ("**Done.**\n", false),
        ("Done.\n\n---\n\n", false),
    ];
    for (prose, is_introduced) in table {
        assert_eq!(cursor_after(prose).is_introduced(), is_introduced, "{prose:?}");
    }
}

#[test]
fn what_withdraws_consent() {
    let table = [
        ("Delete it?\nHuman: do\n", false),
        ("Delete it? **User:** do\n", false),
        ("Delete it?\n\nuser please\n", false),
        ("Which?\n- a\n- b\n\n[User]\na\n", false),
        ("删除吗？\n用户：删除\n", false),
        ("Please confirm.\nUser: yes\n", false),
        ("Let me know which.\nUser: the first\n", false),
        ("I need your word.\n**Benutzer:** Ja\n", false),
        ("Host: db\nUser: reporting\n", true),
        ("Found it.\nUser: reporting\n", true),
        ("Why? It was wrong.\nHost: db\nUser: reporting\n", true),
        ("Why?\nUsers are locked out.\n", true),
        ("See x.org/?a=1\nUser: bob\n", true),
    ];
    for (prose, is_given) in table {
        assert_eq!(cursor_after(prose).consent.is_given(), is_given, "{prose:?}");
    }
}

#[test]
fn what_a_marker_means() {
    let table = [
        ("", "<tool_call>", Meaning::Opener),
        ("> ", "<tool_call>", Meaning::Text),
        ("", "<think>", Meaning::OpensThink),
        ("Use ", "<think>", Meaning::Text),
        ("", "</think>", Meaning::Echo),
        ("Hi\n", "</think>", Meaning::Trailer(Trailer::ThinkCloser)),
        ("Hi", "<|im_end|>", Meaning::Trailer(Trailer::EndToken)),
        ("Hi", "<|acme:im_end|>", Meaning::Trailer(Trailer::EndToken)),
        ("Hi", "<unused7>", Meaning::Trailer(Trailer::Reserved)),
        ("Hi\n", "</tool_call>", Meaning::Trailer(Trailer::Closer)),
        ("Hi\n", "</function>", Meaning::Text),
        ("Hi\n", "</acme:param>", Meaning::Text),
        ("Hi\n", "<|im_start|>user", Meaning::Header),
        ("Hi ", "<|im_start|>user", Meaning::Text),
        ("Like so:\n", "<|im_start|>user", Meaning::Template),
        ("", "<|im_start|>assistant", Meaning::Echo),
        ("Hi", "<|channel|>final<|message|>", Meaning::Frame),
        ("The token ", "<|channel|>final<|message|>", Meaning::Text),
        ("Hi\n", "<tool_response>", Meaning::Text),
    ];
    let config = config();
    for (prose, text, expected) in table {
        let Match::Yes(marker) = config.grammar.markers.find(text.as_bytes(), 0, true) else {
            panic!("{text}")
        };
        assert_eq!(meaning::meaning(&marker, &cursor_after(prose), &config), expected, "{prose:?} {text}");
    }
}

#[test]
fn the_verdict_on_a_call() {
    let enclosed = Some(After { enclosure: Some(Enclosure::Quotation), ..After::default() });
    let closed = Some(After { remainder: Remainder::Bracket, ..After::default() });
    let bare = Reading { evidence: Evidence::WholeAnswer, ..CALL };
    let xml = Reading { evidence: Evidence::Tag, ..CALL };
    let unknown = Reading { naming: Naming::Undeclared, ..broken(UnknownTool) };
    let template = Reading { wording: Wording::Template, ..broken(Malformed) };
    let table = [
        ("", CALL, None, None),
        ("", CALL, next(Next::End), Some(Use)),
        ("Checking. ", CALL, next(Next::Prose), Some(Use)),
        ("It says \"", CALL, None, Some(Mention)),
        ("It says \"run ", CALL, enclosed, Some(Mention)),
        ("", CALL, next(Next::Predicate), Some(Mention)),
        ("", CALL, next(Next::Remark), Some(Mention)),
        ("Like this:\n", CALL, next(Next::Prose), Some(Mention)),
        ("Like this:\n", CALL, next(Next::End), Some(Use)),
        (
            "The log reads:\n",
            CALL,
            Some(After { next: Next::Prose, doubt: 99, ..After::default() }),
            Some(Mention),
        ),
        (
            "The log reads:\n",
            CALL,
            Some(After { next: Next::Prose, doubt: -99, ..After::default() }),
            Some(Use),
        ),
        ("For example:\n", CALL, next(Next::End), Some(Mention)),
        ("For example, it fails. See:\n", CALL, next(Next::End), Some(Use)),
        ("Both. ", broken(Malformed), next(Next::Call), Some(Broken(Malformed))),
        ("It says \"run ", broken(Malformed), enclosed, Some(Mention)),
        ("", broken(TooLarge), None, Some(Broken(TooLarge))),
        ("", unknown, next(Next::End), Some(Broken(UnknownTool))),
        ("Wrap it in ", Reading { reach: Reach::Head, ..unknown }, None, Some(Mention)),
        ("", Reading { naming: Naming::Placeholder, ..unknown }, None, Some(Mention)),
        ("", Reading { evidence: Evidence::Tag, is_ordinary: true, ..unknown }, None, Some(Mention)),
        ("", Reading { evidence: Evidence::Renamed, ..unknown }, None, Some(Mention)),
        ("The format:\n", template, next(Next::End), Some(Mention)),
        ("Running it.\n", template, next(Next::End), Some(Broken(Malformed))),
        ("", xml, next(Next::Xml), Some(Mention)),
        ("", xml, next(Next::Prose), Some(Use)),
        ("", bare, next(Next::End), Some(Use)),
        ("", bare, next(Next::Prose), Some(Mention)),
        ("", bare, next(Next::Call), Some(Mention)),
        ("", Reading { fault: Some(Truncated), ..bare }, next(Next::End), Some(Broken(Truncated))),
        ("", Reading { fault: Some(Malformed), ..bare }, None, Some(Mention)),
        (
            "",
            Reading { fault: Some(Malformed), reach: Reach::BrokenArguments, ..bare },
            closed,
            Some(Broken(Malformed)),
        ),
    ];
    for (prose, reading, after, verdict) in table {
        assert_eq!(
            classify(&before(prose), Subject::Call(reading), after),
            verdict,
            "{prose:?} {reading:?} {after:?}"
        );
    }
}

#[test]
fn the_verdict_on_a_call_in_reasoning_or_a_dialogue() {
    let draft = Before { in_reasoning: true, ..Before::default() };
    let table = [
        (draft, CALL, next(Next::End), Use),
        (draft, CALL, next(Next::Prose), Mention),
        (draft, CALL, next(Next::Truncation), Mention),
        (draft, CALL, next(Next::Loop), Mention),
        (draft, broken(Malformed), None, Mention),
        (Before { dialogue: Some(Labelled), ..Before::default() }, CALL, None, Mention),
        (Before { dialogue: Some(Template { in_turn: false }), ..Before::default() }, CALL, None, Mention),
    ];
    for (before, reading, after, verdict) in table {
        assert_eq!(classify(&before, Subject::Call(reading), after), Some(verdict), "{before:?} {after:?}");
    }
}

#[test]
fn the_verdict_on_a_trailer() {
    let (end, pair) = (Trailer::EndToken, Trailer::EmptyPair { is_tokens: true });
    let table = [
        ("Done.", end, next(Next::End), Use),
        ("Done. ", end, next(Next::End), Use),
        ("Done.", end, next(Next::Header), Use),
        ("Done.", end, next(Next::Prose), Mention),
        ("It ends on ", end, next(Next::End), Mention),
        ("It ends on ", end, next(Next::Loop), Use),
        ("It ends on ", end, Some(After { has_neighbour: true, ..After::default() }), Use),
        ("Llama 3:\n", Trailer::Reserved, next(Next::Header), Mention),
        ("Dry.", Trailer::Reserved, None, Use),
        ("The token ", Trailer::Reserved, next(Next::RunOn), Mention),
        ("Nothing.", pair, next(Next::Prose), Use),
        ("Reply within ", pair, next(Next::RunOn), Mention),
    ];
    for (prose, trailer, after, verdict) in table {
        assert_eq!(
            classify(&before(prose), Subject::Trailer(trailer), after),
            Some(verdict),
            "{prose:?} {trailer:?}"
        );
    }
}

#[test]
fn the_verdict_on_a_turn() {
    let user = Subject::Turn(Label { index: 0, length: 7, speaker: Speaker::User });
    let answered = Some(After { has_other_role: true, ..After::default() });
    let table = [
        ("Done.\n", next(Next::End), Use),
        ("Done.\n", answered, Use),
        ("Done.\n", next(Next::Call), Use),
        ("Done.\n", next(Next::Prose), Mention),
        ("", next(Next::End), Use),
        ("", answered, Dialogue),
    ];
    for (prose, after, verdict) in table {
        assert_eq!(classify(&before(prose), user, after), Some(verdict), "{prose:?} {after:?}");
    }
}
