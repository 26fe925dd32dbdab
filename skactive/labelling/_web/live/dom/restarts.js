// A server that is started again has a new token, which every address must then carry.

/** @import { Api } from "#web/live/api.js" */

/**
 * A new page hands its token to the tabs left open, which can then save what they hold.
 * @param {Api} api
 * @param {string} name The same for all the pages of one folder and label file.
 */
export function shareToken(api, name) {
  const channel = new BroadcastChannel(name);
  channel.onmessage = ({ data: token }) => {
    api.token = token;
    history.replaceState(null, "", api.url(""));
    reloadPictures(api);
  };
  channel.postMessage(api.token);
}

/**
 * Ask again for the pictures that have not come.
 * @param {Api} api
 */
export function reloadPictures(api) {
  for (const picture of document.images) {
    if (!picture.naturalWidth) picture.src = api.renewed(picture.src);
  }
}
