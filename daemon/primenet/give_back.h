/* give_back.h: returning to PrimeNet the assignments whose work will not be done. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_give_back;

/* A result has closed this job's assignment, so none of its other jobs need return it. */
void give_back_forget(struct primenet *client, const struct job *job);

/* The server is about to list all that it holds, and what it has refused is then offered again. */
void give_back_forget_refusals(struct primenet *client);

/* Takes in the reply to the return of an assignment, and returns whether that is gone. After a
 * refusal it is offered again when the server next lists it. */
bool give_back_note_answer(struct primenet *client, const char *id,
                           const struct primenet_reply *reply);
