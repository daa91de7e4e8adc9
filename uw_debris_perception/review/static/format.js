/** Display text for items and frames. */

export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const formatLabel = (label) => capitalize(label.replace("_", "-"));
export const formatChange = (change) => change && capitalize(change.replace("_", " "));
export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const formatTime = (time) => time.replace("T", " ").replace(/\.\d+Z?/, "");
export const formatScore = (score) => score?.toFixed(2) ?? "drawn";

export function formatStatus({ status, rejected_as }) {
  return status === "rejected" ? `Rejected: ${rejected_as}` : capitalize(status);
}
