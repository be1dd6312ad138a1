//! What a request allows its response to be.

mod quotations;
mod toolbox;

use std::fmt;
use std::sync::Arc;

use llm_hygiene_core::{Hygiene, Options, Quotations, Reasoning, Stream, Tools};

use self::quotations::ToolResults;
use self::toolbox::Toolbox;
use crate::api::Api;
use crate::json::{Document, Node};

/// A request's body, which its owner need not copy.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Runs work on a request's body that a response sets off, and that may be long however short the response is.
pub type Runner = fn(body: &[u8], work: &mut (dyn FnMut() + Send));

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the request is not a JSON object")]
    Json,
    #[error("the request's tools are not a list")]
    ToolsNotAList,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub options: Options,
    /// Whether native calls are checked and mended.
    pub repair: bool,
    /// The Chat field that think text moves to, if not the server's usual one.
    pub reasoning_field: Option<Arc<str>>,
    pub retry_empty: bool,
    /// Whether another attempt can follow this one.
    pub may_retry: bool,
    /// The model, if the URL names it.
    pub model: Option<String>,
    pub runner: Runner,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            options: Options::default(),
            repair: true,
            reasoning_field: None,
            retry_empty: false,
            may_retry: false,
            model: None,
            runner: |_, work| work(),
        }
    }
}

/// Which tools the model may call.
#[derive(Default)]
pub(crate) enum Choice {
    #[default]
    Any,
    Among(Vec<String>),
    /// It must call this one. OpenAI then ends the turn with `stop`.
    Forced(String),
}

/// What an adapter finds in a request.
#[derive(Default)]
pub(crate) struct Offer<'a> {
    /// The tools that the model may call, that the client runs and that take JSON, each with its namespace.
    pub tools: Vec<(Node<'a>, Option<Node<'a>>)>,
    /// The names of the other tools. A native call to one passes unchecked.
    pub others: Vec<String>,
    /// The provider may know tools that the request does not show, so no name is surely unknown.
    pub has_unseen_tools: bool,
    pub choice: Choice,
    pub single_call: bool,
    pub wants_json: bool,
}

#[allow(clippy::struct_excessive_bools, reason = "independent facts about the request")]
pub struct Request {
    pub api: Api,
    pub model: String,
    /// Whether its body asks for a stream.
    pub streams: bool,
    /// Whether it looks like a request to a model. Many apps have an `/api/chat` of their own that takes messages.
    pub is_for_model: bool,
    pub(crate) settings: Settings,
    pub(crate) single_call: bool,
    pub(crate) is_forced: bool,
    pub(crate) wants_json: bool,
    pub(crate) token_limit: Option<u64>,
    pub(crate) conversation: Option<String>,
    toolbox: Toolbox,
    others: Vec<String>,
    has_unseen_tools: bool,
    history: Arc<History>,
}

struct History {
    body: Bytes,
    results: ToolResults,
    runner: Runner,
}

impl Quotations for History {
    fn contains(&self, markup: &[u8]) -> bool {
        let mut is_found = false;
        if self.results.count() > 0 {
            (self.runner)((*self.body).as_ref(), &mut || is_found = self.results.contains(markup));
        }
        is_found
    }
}

impl fmt::Debug for History {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.results.fmt(formatter)
    }
}

impl Request {
    pub fn new(api: Api, body: &Bytes, mut settings: Settings) -> Result<Self, RequestError> {
        let document = Document::parse_request((**body).as_ref()).ok_or(RequestError::Json)?;
        let (request, adapter) = (document.root(), api.adapter());
        if request.get("tools").is_filled() && !request.get("tools").is_array() {
            return Err(RequestError::ToolsNotAList);
        }
        let offer = adapter.offer(request);
        let options = &mut settings.options;
        options.markerless &= !offer.wants_json;
        options.starts_in_reasoning = options.starts_in_reasoning && !turns_thinking_off(request);
        if api != Api::Chat {
            settings.reasoning_field = None;
        }
        if adapter.reasoning_field().is_none() {
            options.reasoning = Reasoning::Keep;
        }
        let toolbox = Toolbox::for_offer(&offer, options);
        let results =
            request.get(adapter.history_key()).items().flat_map(|message| adapter.tool_results(message));
        let results = ToolResults::new(Arc::clone(body), results.map(Node::range).collect());
        let history = Arc::new(History { body: Arc::clone(body), results, runner: settings.runner });
        let model = request.get("model").or(request.get("modelId"));
        let has_history =
            [adapter.history_key(), "prompt", "previous_response_id"].map(|key| request.get(key));
        Ok(Self {
            api,
            model: settings.model.take().unwrap_or_else(|| model.name().into_owned()),
            streams: request.get("stream").is_true()
                || (api == Api::Ollama && !request.get("stream").is_false()),
            is_for_model: model.is_string()
                || (api != Api::Ollama && has_history.into_iter().any(Node::exists)),
            settings,
            single_call: offer.single_call,
            is_forced: matches!(offer.choice, Choice::Forced(_)),
            wants_json: offer.wants_json,
            token_limit: request.get("max_output_tokens").number(),
            conversation: conversation_of(request),
            has_unseen_tools: offer.has_unseen_tools || toolbox.has_unreadable,
            toolbox,
            others: offer.others,
            history,
        })
    }

    pub(crate) fn hygiene(&self) -> &Hygiene {
        &self.toolbox.hygiene
    }

    pub(crate) fn tools(&self) -> &Tools {
        self.hygiene().tools()
    }

    pub(crate) fn stream(&self) -> Stream {
        self.hygiene().stream_with(self.history.clone())
    }

    pub(crate) fn reasoning_stream(&self) -> Stream {
        let options = self.hygiene().options();
        let options = Options { starts_in_reasoning: true, reasoning: Reasoning::Split, ..options.clone() };
        Hygiene::new(self.tools().clone(), options).stream_with(self.history.clone())
    }

    /// Whether a native call of that name may be right, although it is none of `tools`.
    pub(crate) fn may_know(&self, name: &[u8]) -> bool {
        self.has_unseen_tools || self.others.iter().any(|other| other.as_bytes() == name)
    }

    /// How many calls the history has answered.
    pub(crate) fn earlier_calls(&self) -> usize {
        self.history.results.count()
    }
}

/// The model that a request's body names.
pub fn model_of(body: &[u8]) -> Option<String> {
    let document = Document::parse_request(body)?;
    let model = document.root().get("model");
    model.is_string().then(|| model.name().into_owned())
}

/// The id of the stored conversation that a Responses request belongs to.
pub(crate) fn conversation_of(request: Node) -> Option<String> {
    let conversation = request.get("conversation");
    conversation.is_filled().then(|| conversation.get("id").or(conversation).name().into())
}

/// Every server has a switch of its own.
fn turns_thinking_off(request: Node) -> bool {
    let switches: [&[&str]; 9] = [
        &["chat_template_kwargs", "enable_thinking"],
        &["chat_template_kwargs", "thinking"],
        &["enable_thinking"],
        &["think"],
        &["thinking", "type"],
        &["reasoning_effort"],
        &["reasoning", "effort"],
        &["reasoning", "enabled"],
        &["generationConfig", "thinkingConfig", "thinkingBudget"],
    ];
    switches
        .iter()
        .any(|path| matches!(request.at(path).source(), b"false" | b"0" | b"\"none\"" | b"\"disabled\""))
}
