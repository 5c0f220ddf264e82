import i18next from "i18next";
import { initReactI18next } from "react-i18next";
import { en } from "./en";
import { zh } from "./zh";

declare module "i18next" {
  interface CustomTypeOptions {
    resources: { translation: typeof en };
  }
}

export const languages = { en: "English", "zh-CN": "简体中文" };

i18next.on("languageChanged", (language) => {
  document.documentElement.lang = language;
});

i18next.use(initReactI18next).init({
  lng: localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en"),
  resources: { en: { translation: en }, "zh-CN": { translation: zh } },
  interpolation: { escapeValue: false }, // React does that
});

export function setLanguage(language: string) {
  localStorage.setItem("language", language);
  i18next.changeLanguage(language);
}
