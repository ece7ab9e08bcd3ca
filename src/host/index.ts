// `mcp-tenon/host`: many servers behind one model.
export { readConfig, type ConfiguredServer } from "./config.js";
