import start from "./lab.js";

await start();
