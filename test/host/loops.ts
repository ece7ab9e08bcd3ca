// An agent loop for each API, with no casts. The tests run these, and check their types.
import type Anthropic from "@anthropic-ai/sdk";
import type { Content, GoogleGenAI } from "@google/genai";
import type { Host } from "mcp-tenon/host";
import type OpenAI from "openai";

export async function withOpenAi(openai: OpenAI, model: string, host: Host, task: string) {
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: task }];
  for (;;) {
    const tools = await host.toolsFor("openai");
    const response = await openai.chat.completions.create({ model, messages, tools });
    const { message } = response.choices[0]!;
    const replies = await host.runToolCalls("openai", response);
    if (replies.length === 0) return message.content;
    messages.push(message, ...replies);
  }
}

export async function withAnthropic(anthropic: Anthropic, model: string, host: Host, task: string) {
  const messages: Anthropic.MessageParam[] = [{ role: "user", content: task }];
  for (;;) {
    const tools = await host.toolsFor("anthropic");
    const message = await anthropic.messages.create({ model, max_tokens: 1024, messages, tools });
    const replies = await host.runToolCalls("anthropic", message);
    if (replies.length === 0) return message.content;
    messages.push({ role: "assistant", content: message.content }, ...replies);
  }
}

export async function withGemini(gemini: GoogleGenAI, model: string, host: Host, task: string) {
  const contents: Content[] = [{ role: "user", parts: [{ text: task }] }];
  for (;;) {
    const tools = await host.toolsFor("gemini");
    const response = await gemini.models.generateContent({ model, contents, config: { tools } });
    const message = response.candidates?.[0]?.content;
    const replies = await host.runToolCalls("gemini", response);
    if (!message || replies.length === 0) return response.text;
    contents.push(message, ...replies);
  }
}
