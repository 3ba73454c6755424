// Whose store the page shows. When Satchel opens another, the page starts afresh, so that nothing
// of the former learner stays in it.

import { api } from "./api.js";
import { differ } from "./dom.js";
import { restart, restartAll } from "./lock.js";
import { state, update } from "./state.js";

let isChanging = false;

/** The name under which the browser keeps something for this store alone. The first has no prefix. */
export const owned = (name) => (state.seat.store === "." ? name : `${state.seat.store} ${name}`);

const seatIn = ({ store, owner, server, teacher }) => ({ store, owner, server, teacher });

/** The address of its server, unless only packs reach that. */
export const serverAddress = () =>
  /^http.*(?<!\.invalid)$/.test(state.seat?.server) ? state.seat.server : null;

const isVacated = () => "vacated" in document.body.dataset;

export function vacate() {
  document.body.dataset.vacated = "";
  document.title = "Satchel";
  if (!isChanging) restart();
}

/** Takes in a status, and says whether the page may go on. */
export function hearSeat(status) {
  const seat = seatIn(status);
  if (isVacated()) return false;
  if (seat.store !== state.seat?.store) vacate();
  else if (differ(seat, state.seat)) update({ seat });
  return !isVacated();
}

/** For work that may open another store. Its dialogs stay until it is done. */
export async function changingSeat(work) {
  isChanging = true;
  try {
    await work();
  } finally {
    await api.get("status").then(hearSeat, () => {});
    isChanging = false;
    if (isVacated()) await restartAll();
  }
}

export const takeSeat = async () => update({ seat: seatIn(await api.get("status")) });
