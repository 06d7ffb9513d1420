import start from "./viewer.js";

await start();
