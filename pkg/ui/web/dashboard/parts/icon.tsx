const circle = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z";

// Each tone has a shape too, for those who cannot tell the colours apart.
const paths = {
  good: "M3.5 8.5l3 3 6-7",
  busy: "M13 8a5 5 0 1 1-1.7-3.75M12 1.75v3h-3",
  wait: `${circle}M8 4.75V8l2.25 1.5`,
  bad: "M4 4l8 8M12 4l-8 8",
  unknown: "M5.5 5.75a2.5 2.5 0 1 1 3.7 2.2C8.5 8.35 8 8.8 8 9.75M8 12.75v.01",
  plain: "M4.5 8h7",
  info: `${circle}M8 7.5V11M8 5v.01`,
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  clusters: "M2.5 2.5h11V7h-11zM2.5 9h11v4.5h-11zM5 4.75v.01M5 11.25v.01",
  resources: "M2.5 2.5h4.25v4.25H2.5zM9.25 2.5h4.25v4.25H9.25zM2.5 9.25h4.25v4.25H2.5zM9.25 9.25h4.25v4.25H9.25z",
  runs: "M1.5 6h4v4h-4zM10.5 2h4v4h-4zM10.5 10h4v4h-4zM5.5 8H8M10.5 4H8v8h2.5",
  pools: "M1.75 2.75h12.5v10.5H1.75zM4.5 6l2 2-2 2M8.5 10.25h3",
  usage: "M2.5 2v11.5H14M6 10.5V8M9 10.5V4M12 10.5v-4",
  theme: `${circle}M8 1.75v12.5M8 5.5l3-2.75M8 9l5.25-4.5M8 12.5l6.25-5.5`,
  keys: "M1.5 4h13v8h-13zM4.25 6.75v.01M6.75 6.75v.01M9.25 6.75v.01M11.75 6.75v.01M5.5 9.5h5",
  undo: "M5.5 3L2.5 6l3 3M2.5 6h7.25a3.5 3.5 0 0 1 0 7H7",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3l7.5 5L5 13z",
  download: "M8 2.5v8M4.75 7.5L8 10.75l3.25-3.25M3 13.5h10",
  choose: "M5 6l3-3 3 3M5 10l3 3 3-3",
  attention: "M3 11.5h10l-1.25-2V6.25a3.75 3.75 0 0 0-7.5 0V9.5zM6.75 13.75h2.5",
  back: "M10 3.5L5.5 8l4.5 4.5",
  on: "M6 3.5L10.5 8 6 12.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
