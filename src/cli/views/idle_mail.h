#pragma once

#include "analysis/watchdog.h"

namespace gpuidx::cli {

constexpr const char* kIdleMail =
    "Subject: Job {job} is not using its GPUs\n"
    "\n"
    "Your job {job} ({name}) on {cluster} holds {gpus},\n"
    "and has not used any of them for {idle}.\n"
    "\n"
    "{consequence}\n"
    "\n"
    "To see what it has done:  gpuidx usage {job}\n"
    "To end it now:            scancel {job}\n";

constexpr const char* kHungMail =
    "Subject: Job {job} seems to hang\n"
    "\n"
    "Your job {job} ({name}) on {cluster} holds {gpus}. They look busy,\n"
    "but none of them has read or written its memory for {idle}.\n"
    "That is how tasks look that wait for one that is stuck.\n"
    "\n"
    "{consequence}\n"
    "\n"
    "To see where to look:  gpuidx job {job}\n"
    "To end it now:         scancel {job}\n";

struct Mail {
  std::string subject;
  std::string body;
};

// Fills in a template like the one above. One that does not say that the job will be cancelled gets
// that sentence at its end. Throws Error for a bad one.
Mail idle_mail(std::string_view text, const watchdog::Decision& decision,
               const watchdog::Policy& policy);

// The job's mail_user. Its owner chooses that, so anything but plain addresses, which a mail
// program might take for an option, a file or a command, gives way to Slurm's default. Throws
// Error.
std::string mail_address(const Run& run, const std::string& mail_user, const std::string& domain);

}  // namespace gpuidx::cli
