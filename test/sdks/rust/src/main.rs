//! A server and a client on the official Rust SDK. `../../index.ts` describes the modes.

mod client;
mod server;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Outcome {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let stateless = args[0] == "--stateless";
    let (mode, target) = args[usize::from(stateless)..].split_first().ok_or("no mode")?;
    let client = match mode.as_str() {
        "stdio" => return server::serve_stdio().await,
        "http" => return server::serve_http().await,
        _ => client::connect(target, stateless).await?,
    };
    let outcome = match mode.as_str() {
        "client" => client::call_every_tool(&client).await,
        "tour" => client::tour(&client).await,
        _ => Err("unknown mode".into()),
    };
    client.cancel().await?;
    outcome
}
