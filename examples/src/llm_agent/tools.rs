//! The model's tools: `add_numbers`, and whatever an MCP server lists.

use a2akit::prelude::Result;
use rmcp::model::*;
use rmcp::service::{RequestContext, RunningService};
use rmcp::{RoleClient, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

pub(super) struct Tools {
    mcp: RunningService<RoleClient, ()>,
    /// Their definitions, as the chat API takes them.
    pub(super) offered: Vec<Value>,
}

impl Tools {
    /// The MCP server runs in this process, behind a pipe. Any rmcp transport can take its place.
    pub(super) async fn start() -> Result<Self> {
        let (ours, theirs) = tokio::io::duplex(64 << 10);
        tokio::spawn(async { WordCounter.serve(theirs).await.ok()?.waiting().await.ok() });
        let mcp = ().serve(ours).await?;

        let numbers = json!({"a": {"type": "number"}, "b": {"type": "number"}});
        let mut functions = vec![json!({
            "name": "add_numbers",
            "description": "Adds two numbers",
            "parameters": {"type": "object", "properties": numbers, "required": ["a", "b"]},
        })];
        functions.extend(mcp.list_all_tools().await?.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema})
        }));
        let offered = functions.iter().map(|it| json!({"type": "function", "function": it}));
        Ok(Self { mcp, offered: offered.collect() })
    }

    pub(super) async fn call(&self, name: &str, arguments: &str) -> Result<String> {
        #[derive(serde::Deserialize)]
        struct Numbers {
            a: f64,
            b: f64,
        }
        if name == "add_numbers" {
            let Numbers { a, b } = serde_json::from_str(arguments)?;
            return Ok((a + b).to_string());
        }
        let call = CallToolRequestParams::new(name.to_owned());
        let result =
            self.mcp.call_tool(call.with_arguments(serde_json::from_str(arguments)?)).await?;
        Ok(result.content.iter().filter_map(|it| Some(it.as_text()?.text.as_str())).collect())
    }
}

/// An MCP server with the one tool `count_words`.
struct WordCounter;

impl ServerHandler for WordCounter {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::default();
        config.capabilities.tools = Some(ToolsCapability::default());
        config
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let text = json!({"text": {"type": "string"}});
        let schema = object(json!({"type": "object", "properties": text, "required": ["text"]}));
        let tool = Tool::new("count_words", "Counts the words of a text", schema);
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let text = call.arguments.as_ref().and_then(|arguments| arguments.get("text")?.as_str());
        let Some(text) = text.filter(|_| call.name == "count_words") else {
            return Err(ErrorData::invalid_params("the only tool is count_words(text)", None));
        };
        let count = text.split_whitespace().count().to_string();
        Ok(CallToolResult::success(vec![ContentBlock::text(count)]).into())
    }
}
