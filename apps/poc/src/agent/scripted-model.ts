import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { AIMessage, type BaseMessage, ToolMessage } from '@langchain/core/messages';
import type { ChatResult } from '@langchain/core/outputs';

/** A model's turns in order. Each sees the tools' results so far, and calls a tool or answers. */
export type Script = readonly ((results: string[]) => { tool: string; args: object } | string)[];

/** Stands in for a language model. The ReAct loop, the tools and every check around it are real. */
export class ScriptedModel extends BaseChatModel {
  readonly #script: Script;

  constructor(script: Script) {
    super({});
    this.#script = script;
  }

  _llmType(): string {
    return 'scripted';
  }

  override bindTools(): this {
    return this;
  }

  async _generate(messages: BaseMessage[]): Promise<ChatResult> {
    const turn = messages.filter((message) => AIMessage.isInstance(message)).length;
    const results = messages.filter((message) => ToolMessage.isInstance(message)).map(({ text }) => text);
    const step = this.#script[turn]?.(results);
    if (step === undefined) throw new Error('the script has no more turns');
    const message = new AIMessage(
      typeof step === 'string'
        ? step
        : { content: '', tool_calls: [{ id: `call-${turn}`, name: step.tool, args: step.args }] },
    );
    return { generations: [{ text: message.text, message }] };
  }
}
