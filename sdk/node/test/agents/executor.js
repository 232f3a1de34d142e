// An executor as one is written for the official SDK. Only its last line is ours.

import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { AgentEvent } from "@a2a-js/sdk/server";
import { serve } from "a2akit-worker";

const textOf = (message) => message.parts[0].content.value;
const message = (text) => ({ messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text }] });

class Executor {
  #running = new Map();

  async execute(context, bus) {
    const { taskId, contextId, task, userMessage } = context;
    const status = (state, text, metadata) => {
      const update = { taskId, contextId, metadata, status: { state, message: text && message(text) } };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON(update)));
    };
    const chunk = (text, options) => {
      const artifact = { artifactId: "story", name: "Story", parts: [{ text }] };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, artifact, ...options })));
    };
    const reply = (text) => bus.publish(AgentEvent.message(Message.fromJSON({ ...message(text), contextId })));
    const begin = (fields) => bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, ...fields })));

    const behaviour = textOf(task?.history[0] ?? userMessage);
    if (behaviour === "silent") return;
    if (behaviour === "refuse") throw new UnsupportedOperationError("Not here");
    if (behaviour === "who") {
      const references = context.referenceTasks?.map((it) => it.id);
      return reply(JSON.stringify([context.context.user.userName, context.request.metadata, references]));
    }
    if (behaviour === "whole") {
      const artifacts = [{ artifactId: "a", parts: [{ text: "All at once" }] }];
      return begin({ status: { state: "TASK_STATE_REJECTED", message: message("No") }, artifacts });
    }

    begin({ status: { state: "TASK_STATE_SUBMITTED" }, metadata: { from: "task" } });
    if (behaviour === "story") {
      status("TASK_STATE_WORKING", "Writing", { from: "status", step: 1 });
      chunk("Once ", { append: true });
      chunk("upon", { append: true, lastChunk: true, metadata: { words: 2 } });
      status("TASK_STATE_COMPLETED", "The end");
    } else if (behaviour === "question" && !task) {
      chunk("Asked. ");
      status("TASK_STATE_INPUT_REQUIRED", "Which city?");
    } else if (behaviour === "question") {
      chunk(`${TaskState[task.status.state]} ${textOf(task.status.message)} ${textOf(userMessage)}`, { append: true });
      status("TASK_STATE_COMPLETED");
    } else if (behaviour === "auth") {
      status("TASK_STATE_AUTH_REQUIRED", "Sign in");
    } else if (behaviour === "auth, and go on") {
      status("TASK_STATE_AUTH_REQUIRED", "Sign in");
      await new Promise((resolve) => this.#running.set(taskId, resolve));
    } else if (behaviour === "late") {
      setTimeout(() => chunk("lost"), 10);
    } else if (behaviour === "boom") {
      throw new Error("the secret cause");
    } else if (behaviour === "bad event") {
      bus.publish({ kind: "status-update" });
    } else if (behaviour === "flood") {
      for (let index = 0; index < 3000; index++) chunk(`${index}`.padEnd(1000), { append: index > 0 });
    }
  }

  async cancelTask(taskId, bus) {
    console.log(`cancelTask ${taskId}`);
    const update = { taskId, status: { state: "TASK_STATE_CANCELED" } };
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON(update)));
    this.#running.get(taskId)();
  }
}

const card = AgentCard.fromJSON({
  name: "Official",
  description: "An executor",
  version: "3.0.0",
  supportedInterfaces: [{ url: "http://old.example.com/", protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: { streaming: true },
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "story", name: "Story", description: "Tells one", tags: ["test"] }],
});
serve(new Executor(), { card });
