export class Oven {
  constructor(readonly degrees: number) {}
  heat() {}
  reverse() {}
}
export class Kiln {
  heat() {}
}
export function pad(text: string): string;
export function pad(text: string, width: number): string;
export function pad(text: string, width = 8) {
  return text + width;
}
export type Tools = { oven: Oven; kiln: Kiln };
export function pick<K extends keyof Tools>(tools: Tools, key: K): Tools[K] {
  return tools[key];
}
