import "@mantine/core/styles.css";
import "./styles/tokens.css";
import "./styles/base.css";
import "./i18n";
import { MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { RouterProvider } from "@tanstack/react-router";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/queries";
import { router } from "./router";
import { styleNonce, theme, variables } from "./styles/theme";

// A tab that was opened before an upgrade asks for files that are gone.
addEventListener("vite:preloadError", () => navigator.onLine && location.reload(), { once: true });

createRoot(document.getElementById("root") as HTMLElement).render(
  <MantineProvider
    theme={theme}
    cssVariablesResolver={variables}
    defaultColorScheme="auto"
    getStyleNonce={() => styleNonce}
  >
    <QueryClientProvider client={queryClient}>
      <RouterProvider router={router} />
    </QueryClientProvider>
  </MantineProvider>,
);
