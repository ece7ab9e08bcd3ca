use std::sync::Arc;

use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rmcp::handler::server::{tool::InputResponses, wrapper::Parameters};
use rmcp::model::*;
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::{ElicitationError, RequestContext};
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::{Json, RoleServer, ServerHandler, ServiceExt};
use rmcp::{prompt, prompt_handler, prompt_router, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use crate::Outcome;

#[derive(Deserialize, JsonSchema)]
struct Terms {
    a: i32,
    b: i32,
}

#[derive(Serialize, JsonSchema)]
struct Total {
    sum: i64,
}

#[derive(Deserialize, JsonSchema)]
struct Greeting {
    who: String,
}

#[derive(Deserialize, JsonSchema)]
struct Person {
    name: String,
}

rmcp::elicit_safe!(Person);

#[derive(Clone)]
struct Server;

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

#[tool_router]
impl Server {
    /// Add two integers.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> Json<Total> {
        Json(Total { sum: i64::from(a) + i64::from(b) })
    }

    /// Always fail.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn fail(&self) -> Result<String, String> {
        Err("It went wrong.".into())
    }

    /// Count to three, and report each step.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn count(&self, context: RequestContext<RoleServer>) -> Result<String, ErrorData> {
        if let Some(token) = context.meta.get_progress_token() {
            for step in [1.0, 2.0, 3.0] {
                let report = ProgressNotificationParam::new(token.clone(), step).with_total(3.0);
                context.peer.notify_progress(report).await.map_err(internal)?;
            }
        }
        Ok("Counted to 3.".into())
    }

    /// Ask for the user's name.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn ask(
        &self,
        context: RequestContext<RoleServer>,
        InputResponses(responses): InputResponses,
    ) -> Result<CallToolResponse, ErrorData> {
        let message = "What is your name?";
        // The SDK leaves it to the handler to ask in the way that the era needs.
        let person = if context.protocol_version() != Some(ProtocolVersion::V_2026_07_28) {
            match context.peer.elicit::<Person>(message).await {
                Err(ElicitationError::UserDeclined | ElicitationError::UserCancelled) => None,
                outcome => outcome.map_err(internal)?,
            }
        } else if let Some(answer) = responses.as_ref().and_then(|all| all.get("name")) {
            Person::deserialize(&answer["content"]).ok().filter(|_| answer["action"] == "accept")
        } else {
            let question = ElicitRequestParams::FormElicitationParams {
                meta: None,
                message: message.into(),
                requested_schema: ElicitationSchema::from_type::<Person>().map_err(internal)?,
            };
            let request = InputRequest::Elicitation(ElicitRequest::new(question));
            let requests = [("name".into(), request)].into();
            return Ok(InputRequiredResult::from_input_requests(requests).into());
        };
        let text = person.map_or("No answer.".into(), |Person { name }| format!("Hello, {name}."));
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}

#[prompt_router]
impl Server {
    #[prompt]
    async fn greet(
        &self,
        Parameters(Greeting { who }): Parameters<Greeting>,
    ) -> Vec<PromptMessage> {
        vec![PromptMessage::new_text(Role::User, format!("Greet {who}."))]
    }
}

#[tool_handler]
#[prompt_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("peer", "1.0.0"))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(vec![
            Resource::new("note://text", "text").with_mime_type("text/plain"),
            Resource::new("note://bytes", "bytes").with_mime_type("application/octet-stream"),
        ]))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(vec![ResourceTemplate::new(
            "note://days/{day}",
            "day",
        )]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri.as_str();
        let contents = match (uri, uri.strip_prefix("note://days/")) {
            ("note://text", _) => ResourceContents::text("Grüße, 世界", uri),
            ("note://bytes", _) => ResourceContents::blob("AP+A", uri),
            (_, Some(day)) => ResourceContents::text(format!("Notes for {day}."), uri),
            _ => return Err(ErrorData::resource_not_found(format!("There is no {uri}."), None)),
        };
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}

pub async fn serve_stdio() -> Outcome {
    Server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

/// Serves on hyper alone, because a framework would only make the build longer.
pub async fn serve_http() -> Outcome {
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Server), sessions, Default::default());
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    loop {
        let (socket, _) = listener.accept().await?;
        let service = TowerToHyperService::new(service.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}
