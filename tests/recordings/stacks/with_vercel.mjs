import { execFileSync } from "node:child_process";
import { createOpenAI } from "@ai-sdk/openai";
import { OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, jsonSchema, registerTelemetry, stepCountIs, tool } from "ai";

const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
registerTelemetry(new OpenTelemetry({ runtimeContext: true }));

const model = createOpenAI().chat("gpt-4o-mini");
for (const { user, session, text, system, account } of JSON.parse(execFileSync("python3", ["shop.py"]))) {
  const get_account = tool({
    description: "The signed-in customer's account.",
    inputSchema: jsonSchema({ type: "object", properties: {} }),
    execute: async () => account,
  });
  await generateText({
    model,
    instructions: system,
    prompt: text,
    tools: { get_account },
    stopWhen: stepCountIs(3),
    runtimeContext: { userId: user, sessionId: session },
    telemetry: { includeRuntimeContext: { userId: true, sessionId: true } },
  });
}
await provider.shutdown();
