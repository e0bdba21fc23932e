import { art, complain, request } from "./pieces.js";
import { startPlaying } from "./play.js";
import { startWatching } from "./replay.js";

try {
  const setup = await request("setup");
  Object.assign(art, setup);
  await (setup.replay ? startWatching(setup) : startPlaying(setup));
} catch (error) {
  complain(error);
  throw error;
}
