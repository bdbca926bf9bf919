// Notifications over the app. Unlike a dialog, they never take the keyboard from a writer.

const CONTAINER_STYLE =
  "position: fixed; z-index: 10000; right: 8px; bottom: 32px; left: 8px";
const NOTIFICATION_STYLE = `max-width: 32em; margin: 8px 0 0 auto; padding: 12px;
  border: 2px solid #8a5a00; border-radius: 6px; background: #fff6df; color: #111;
  font: 15px/1.4 system-ui, sans-serif; overflow-wrap: anywhere; pointer-events: auto`;

const container = document.createElement("div");
container.style.cssText = `${CONTAINER_STYLE}; pointer-events: none`;
const notifications = new Map<string, HTMLElement>();

/** Show a notification, in place of the last one on its topic. */
export function showNotification(
  topic: string,
  text: string,
  label = "Close",
  action = () => dismissNotification(topic),
): void {
  const notification = document.createElement("p");
  notification.setAttribute("role", "alert");
  notification.style.cssText = NOTIFICATION_STYLE;
  const button = document.createElement("button");
  button.textContent = label;
  button.onclick = action;
  notification.append(`${text} `, button);
  dismissNotification(topic);
  notifications.set(topic, notification);
  container.append(notification);
  document.body.append(container);
}

export function dismissNotification(topic: string): void {
  notifications.get(topic)?.remove();
}
