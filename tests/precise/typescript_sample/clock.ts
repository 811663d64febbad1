function tick() {}
export function run() {
  tick();
}
