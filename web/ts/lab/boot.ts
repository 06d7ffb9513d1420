import init, { render } from "../lab.js";

await init({ module_or_path: new URL("../lab_bg.wasm", import.meta.url) });
render();
