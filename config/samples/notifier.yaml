# Posts to a chat when somebody has to act. The Secret chat holds the webhook's URL under the key url. See docs/notifications.md.
apiVersion: nave.dev/v1alpha1
kind: Notifier
metadata:
  name: chat
spec:
  secretName: chat
  events: [AwaitingApproval, RolledBack, FailedOver, Stalled]
