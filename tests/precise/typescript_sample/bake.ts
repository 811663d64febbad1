import { Kiln, Oven, Tools, pad as widen, pick } from "./ovens";

export function bake(tools: Tools, either: Oven | Kiln) {
  const label = "naïve 🙂"; pick(tools, "kiln").heat();
  either.heat();
  widen(label);
  [label].reverse();
  return new Oven(200);
}
