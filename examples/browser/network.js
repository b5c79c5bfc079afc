// An exported model, run by ONNX Runtime in WebAssembly.

import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { PLANES, encode, slot } from "./encoder.js";
import { Rules } from "./rules.js";

ort.env.wasm.numThreads = 1; // more would need headers that a plain file server does not send

export class Network {
  /** From the folder that `azero models export` wrote. */
  static async load(folder) {
    const reply = await fetch(`${folder}/model.json`);
    if (!reply.ok) throw new Error(`there is no ${folder}/model.json: export a model first`);
    const card = await reply.json();
    if (!card.game.startsWith("connect_four") || card.encoder.name !== "lines") {
      throw new Error("this page needs a model of connect_four with the encoder lines");
    }
    return new Network(card, await ort.InferenceSession.create(`${folder}/model.onnx`));
  }

  constructor(card, session) {
    Object.assign(this, { card, session, rules: new Rules(card.parameters) });
  }

  /** The logit of every slot, and the mover's value. */
  async run(position) {
    const shape = [1, this.rules.rows, this.rules.columns, PLANES];
    const planes = new ort.Tensor("float32", encode(this.rules, position), shape);
    const { logits, value } = await this.session.run({ planes });
    return { logits: logits.data, value: value.data[0] };
  }

  /** The probability of each of those moves, and the mover's value. */
  async evaluate(position, moves) {
    const { logits, value } = await this.run(position);
    const own = moves.map((move) => logits[slot(this.rules, position, move)]);
    const odds = own.map((logit) => Math.exp(logit - Math.max(...own)));
    const total = odds.reduce((sum, each) => sum + each);
    return { policy: odds.map((each) => each / total), value };
  }
}
