export { AnchorlineError, type CallOptions, type ClientOptions } from "./connection.js";
export { Client } from "./methods.js";
export type * from "./models.js";
