import { AnchorlineError, Client, type Site } from "anchorline";

declare const process: { argv: string[] };
const [url, repo, token] = process.argv.slice(2);
const client = new Client({ url, repo, token });
const codeOf = (call: Promise<unknown>) => call.catch((error) => error instanceof AnchorlineError && error.code);

const sites: Site[] = (await client.callers({ symbol: "total" })).callers;
const rows = [];
for await (const row of client.exportCalls()) rows.push(row.callee_name);
const codes = [
  await codeOf(client.callers({ symbol: "totl" })),
  // @ts-expect-error: the types know that a symbol is required.
  await codeOf(client.callers({})),
  await codeOf(new Client({ url, token: "wrong" }).whoami()),
];
const { state } = await client.noteAdd({ text: "In cents", on: ["total"], kind: "fact" });
const uploaded = Boolean(await client.upload("bytes"));
console.log(JSON.stringify({ callers: sites.map((site) => site.name), state, rows, uploaded, codes }));
