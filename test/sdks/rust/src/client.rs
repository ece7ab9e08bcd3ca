use rmcp::model::*;
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::watch;

use crate::Outcome;

pub struct Handler {
    reports: watch::Sender<Vec<ProgressNotificationParam>>,
}

type Client = RunningService<RoleClient, Handler>;

fn defaults_of(schema: &Value) -> JsonObject {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.filter_map(|(key, one)| Some((key.clone(), one.get("default")?.clone()))).collect()
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let capabilities = ClientCapabilities::builder().enable_elicitation().build();
        ClientConfig::new(capabilities, Implementation::new("peer", "1.0.0"))
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let schema = &json!(question)["requestedSchema"];
        let mut content = defaults_of(schema);
        if schema["properties"].get("name").is_some() {
            content.insert("name".into(), "Ada".into());
        }
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(content.into()))
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.reports.send_modify(|reports| reports.push(report));
    }
}

/// Connects with a handshake, as the SDK's `serve` does, unless `stateless` asks for discovery first.
pub async fn connect(target: &[String], stateless: bool) -> Outcome<Client> {
    let lifecycle = if stateless {
        ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        }
    } else {
        ClientLifecycleMode::Initialize
    };
    let handler = Handler { reports: Default::default() };
    let (first, args) = target.split_first().ok_or("no target")?;
    if first.starts_with("http://") {
        let transport = StreamableHttpClientTransport::from_uri(first.as_str());
        return Ok(handler.serve_with_lifecycle(transport, lifecycle).await?);
    }
    let mut command = Command::new(first);
    command.args(args);
    Ok(handler.serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle).await?)
}

pub async fn call_every_tool(client: &Client) -> Outcome {
    for tool in client.list_all_tools().await? {
        let arguments = defaults_of(&json!(tool.input_schema));
        client.call_tool(CallToolRequestParams::new(tool.name).with_arguments(arguments)).await?;
    }
    Ok(())
}

pub async fn tour(client: &Client) -> Outcome {
    let call = |name, arguments| {
        client.call_tool(CallToolRequestParams::new(name).with_arguments(object(arguments)))
    };
    let read = |uri| client.read_resource(ReadResourceRequestParams::new(uri));
    let greet =
        GetPromptRequestParams::new("greet").with_arguments(object(json!({ "who": "Ada" })));
    let mut reports = client.service().reports.subscribe();
    let seen = json!({
        "tools": client.list_all_tools().await?,
        "resources": client.list_all_resources().await?,
        "templates": client.list_all_resource_templates().await?,
        "prompts": client.list_all_prompts().await?,
        "add": call("add", json!({ "a": 2, "b": 3 })).await?,
        "fail": call("fail", json!({})).await?,
        "count": call("count", json!({})).await?,
        "progress": *reports.wait_for(|all| all.len() >= 3).await?,
        "ask": call("ask", json!({})).await?,
        "text": read("note://text").await?,
        "bytes": read("note://bytes").await?,
        "day": read("note://days/monday").await?,
        "greet": client.get_prompt(greet).await?,
    });
    println!("{seen}");
    Ok(())
}
