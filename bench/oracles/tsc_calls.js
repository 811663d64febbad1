// Asks the TypeScript checker what each call names, and prints a call-truth file.
//
//   NODE_PATH=FOLDER_WITH_TYPESCRIPT node tsc_calls.js REPOSITORY SOURCE_FOLDER > truth.json
//
// It reads the TypeScript and JavaScript under SOURCE_FOLDER, bar tests, with the `paths` of the nearest tsconfig.json.
// Calls through interfaces, variables of function type and `any` are left out. A call of a method may mean any override.
const path = require("path");
const ts = require("typescript");

const SUFFIXES = [".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs"];
const LEFT_OUT = /\.d\.m?ts$|\/(tests?|__tests__|node_modules)\/|\.(test|spec)\.\w+$/;

const root = path.resolve(process.argv[2]);
const folder = path.join(root, process.argv[3]);
const files = ts.sys.readDirectory(folder, SUFFIXES).filter((file) => !LEFT_OUT.test(file.slice(root.length)));
const program = ts.createProgram(files, {
  ...pathOptions(),
  allowImportingTsExtensions: true,
  allowJs: true,
  jsx: ts.JsxEmit.Preserve,
  lib: ["lib.esnext.d.ts", "lib.dom.d.ts"],
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  noEmit: true,
  strict: true,
  target: ts.ScriptTarget.ESNext,
});
const checker = program.getTypeChecker();
const sources = files.map((file) => program.getSourceFile(file));

const functions = [];
const numbers = new Map(); // Each function's node, with its index in `functions`.
const methods = [];
const calls = new Map(); // The targets, by "CALLER NAME".
const unsure = new Set();

function pathOptions() {
  const config = ts.findConfigFile(folder, ts.sys.fileExists);
  if (!config?.startsWith(root)) return {};
  const written = ts.readConfigFile(config, ts.sys.readFile).config;
  const { baseUrl, paths, pathsBasePath } = ts.parseJsonConfigFileContent(written, ts.sys, path.dirname(config)).options;
  return { baseUrl, paths, pathsBasePath };
}

function isFunction(node) {
  if (ts.isConstructorDeclaration(node) || ts.isAccessor(node)) return true;
  if (!node.name || !ts.isIdentifier(node.name)) return false;
  if (ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node)) return true;
  const value = ts.isVariableDeclaration(node) && node.initializer;
  return Boolean(value) && (ts.isArrowFunction(value) || ts.isFunctionExpression(value));
}

function inherits(type, base) {
  const parents = type.getBaseTypes() ?? [];
  return parents.some((parent) => parent.symbol?.valueDeclaration === base || inherits(parent.target ?? parent, base));
}

function listFunctions(node, source) {
  if (isFunction(node)) {
    const line = (offset) => source.getLineAndCharacterOfPosition(offset).line + 1;
    const name = node.name?.getText() ?? "constructor";
    numbers.set(node, functions.length);
    functions.push({ path: path.relative(root, source.fileName), name, start: line(node.getStart()), end: line(node.end) });
    if (ts.isMethodDeclaration(node) && ts.isClassDeclaration(node.parent)) methods.push(node);
  }
  ts.forEachChild(node, (child) => listFunctions(child, source));
}

function recordCall(caller, name) {
  let symbol = checker.getSymbolAtLocation(name);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const declarations = symbol?.declarations ?? [];
  const key = `${caller} ${name.text}`;
  const targets = calls.get(key) ?? new Set();
  calls.set(key, targets);
  const all = (test) => declarations.length > 0 && declarations.every(test);
  if (all((declared) => numbers.has(declared) && declared.name?.getText() === name.text)) {
    for (const declared of declarations) {
      const overrides = methods.filter(
        (method) => method.name.text === name.text && inherits(checker.getTypeAtLocation(method.parent), declared.parent),
      );
      for (const target of [declared, ...overrides]) targets.add(numbers.get(target));
    }
  } else if (!all((declared) => program.isSourceFileDefaultLibrary(declared.getSourceFile()))) {
    unsure.add(key);
  }
}

function listCalls(node, outer) {
  const caller = numbers.get(node) ?? outer;
  if (ts.isCallExpression(node) && caller !== undefined) {
    const name = ts.isPropertyAccessExpression(node.expression) ? node.expression.name : node.expression;
    if (ts.isIdentifier(name)) recordCall(caller, name);
  }
  ts.forEachChild(node, (child) => listCalls(child, caller));
}

for (const source of sources) listFunctions(source, source);
for (const source of sources) listCalls(source);
const rows = [...calls]
  .filter(([key]) => !unsure.has(key))
  .map(([key, targets]) => ({ caller: Number(key.split(" ")[0]), name: key.split(" ")[1], targets: [...targets] }));
console.log(JSON.stringify({ functions, calls: rows }));
