//! What a request allows its response to be rescued into.

use std::collections::{HashMap, HashSet};

use llm_hygiene_core::{Hygiene, Options, Reasoning, Tools, ToolsError};

use crate::api::Api;
use crate::json::{Object, to_text};
use crate::policy::Judge;
use crate::report::{CallIds, Report};

/// The only fields of a request that are read.
pub const REQUEST_FIELDS: [&str; 8] = [
    "model",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "text",
    "output_config",
    "output_format",
];

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the request is not a JSON object (line {line}, column {column})")]
    Json { line: usize, column: usize },
    #[error("the request's tools are not a list")]
    ToolsNotAList,
    #[error("the request's tools cannot be read: {0}")]
    Tools(#[from] ToolsError),
}

/// What an API module finds in a request.
#[derive(Default)]
pub(crate) struct Offer<'a> {
    /// The tools that the client runs and that take JSON arguments.
    pub tools: Vec<Object<'a>>,
    /// The names that `tool_choice` narrows them to.
    pub chosen: Option<HashSet<String>>,
    /// By tool name, the namespace (as JSON) that a call to it must carry.
    pub namespaces: HashMap<String, String>,
    pub single_call: bool,
    pub wants_json: bool,
}

#[derive(Clone)]
pub struct Request {
    pub(crate) api: Api,
    pub(crate) model: String,
    pub(crate) namespaces: HashMap<String, String>,
    hygiene: Hygiene,
    single_call: bool,
}

impl Request {
    pub fn new(api: Api, body: &[u8], mut options: Options) -> Result<Self, RequestError> {
        let body = to_text(body);
        // serde's own message may quote the request.
        let request = Object::parse(&body)
            .map_err(|error| RequestError::Json { line: error.line(), column: error.column() })?;
        if request.get("tools").is_filled() && !request.get("tools").is_array() {
            return Err(RequestError::ToolsNotAList);
        }
        let offer = api.offer(&request);
        let mut tools = Tools::from_json(offer.tools.iter().map(|tool| tool.node.0))?;
        if let Some(chosen) = offer.chosen {
            tools.retain(|name| chosen.contains(name));
        }
        options.markerless &= !offer.wants_json;
        if api != Api::Chat {
            // Their thinking is signed, so text cannot be moved into it.
            options.reasoning = Reasoning::Keep;
        }
        Ok(Self {
            api,
            model: request.get("model").name().into_owned(),
            namespaces: offer.namespaces,
            hygiene: Hygiene::new(tools, options),
            single_call: offer.single_call,
        })
    }

    /// Cleans a whole response. The body is `None` when it stays as it is, or when the report has a failure.
    pub fn clean_response(&self, body: &[u8], ids: CallIds) -> (Option<String>, Report) {
        let mut report = Report::default();
        let body = to_text(body);
        let response = Object::parse(&body).ok();
        let cleaned = response.and_then(|response| self.api.clean(self, &response, &mut report, ids));
        (cleaned.filter(|_| report.failure.is_none()), report)
    }

    pub(crate) fn judge(&self) -> Judge {
        Judge::new(self.hygiene.clone(), self.single_call)
    }
}
