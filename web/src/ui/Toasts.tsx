import { CloseButton } from "@mantine/core";
import { useEffect, useState } from "react";
import { useTranslation } from "react-i18next";
import { Notice } from "./Feedback";
import type { Tone } from "./Status";

type Toast = { text: string; tone: Tone };

let show: (toast: Toast) => void = () => {};

export const toast = (text: string, tone: Tone = "good") => show({ text, tone });

/** Shows the last toast: good news briefly, and an error until it is closed. */
export function Toasts() {
  const { t } = useTranslation();
  const [current, setCurrent] = useState<Toast>();
  useEffect(() => {
    show = setCurrent;
    if (current?.tone !== "good") return;
    const timer = setTimeout(() => setCurrent(undefined), 3000);
    return () => clearTimeout(timer);
  }, [current]);
  return (
    <div className="toasts" aria-live="polite">
      {current && (
        <Notice
          tone={current.tone}
          action={<CloseButton aria-label={t("common.close")} onClick={() => setCurrent(undefined)} />}
        >
          {current.text}
        </Notice>
      )}
    </div>
  );
}
