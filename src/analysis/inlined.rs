//! The calls that native code can do as a sequence of instructions, in all lanes at once.

use crate::ir::*;

/// The constant exponents whose powers take a few products, a quotient or a root, and lose less
/// than 2 ULP that way.
pub const SIMPLE_EXPONENTS: [f64; 8] = [-1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0];

/// It takes the operands of its statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inlined {
    Exp,
    Expm1,
    Tanh,
    Sigmoid,
    SigmoidSlope,
    Log,
    Log1p,
    Softplus,
    Xlogy,
    Sin,
    Cos,
    Erf,
    Lgamma,
    Digamma,
    Pow,
    SimplePower(f64),
    LowerPower,
}

impl Inlined {
    pub fn of(prim: &Prim, args: &[Var], vars: &Vars) -> Option<Self> {
        Some(match prim {
            Prim::Unary(Unary::Call(function)) => match function {
                Function::Exp => Self::Exp,
                Function::Expm1 => Self::Expm1,
                Function::Tanh => Self::Tanh,
                Function::Sigmoid => Self::Sigmoid,
                Function::SigmoidSlope => Self::SigmoidSlope,
                Function::Log => Self::Log,
                Function::Log1p => Self::Log1p,
                Function::Softplus => Self::Softplus,
                Function::Sin => Self::Sin,
                Function::Cos => Self::Cos,
                Function::Erf => Self::Erf,
                Function::Lgamma => Self::Lgamma,
                _ => return None,
            },
            Prim::Binary(Binary::Call(function)) => match function {
                Function2::Pow => (vars.float(args[1]))
                    .filter(|y| SIMPLE_EXPONENTS.contains(y))
                    .map_or(Self::Pow, Self::SimplePower),
                Function2::Xlogy => Self::Xlogy,
                Function2::Polygamma if vars.float(args[0]) == Some(0.0) => Self::Digamma,
                _ => return None,
            },
            Prim::Call(function) if function.family == Family::LowerPower => Self::LowerPower,
            _ => return None,
        })
    }

    pub fn of_stmt(stmt: &Stmt, vars: &Vars) -> Option<Self> {
        stmt.prim()
            .and_then(|(prim, args)| Self::of(prim, args, vars))
    }

    /// Roughly how many it takes for each register.
    pub fn instructions(self) -> f64 {
        match self {
            Self::SimplePower(_) | Self::LowerPower => 8.0,
            Self::Exp => 20.0,
            Self::Expm1 | Self::Sigmoid | Self::SigmoidSlope | Self::Log | Self::Xlogy => 30.0,
            Self::Tanh | Self::Log1p | Self::Softplus | Self::Sin | Self::Cos => 40.0,
            Self::Erf | Self::Pow | Self::Lgamma | Self::Digamma => 60.0,
        }
    }

    /// Whether it takes no more code than a call does.
    pub fn is_short(self) -> bool {
        matches!(self, Self::SimplePower(_) | Self::LowerPower)
    }

    /// Whether it holds for every operand, with no call for the rare ones.
    pub fn is_total(self) -> bool {
        use Inlined::*;
        !matches!(self, Sin | Cos | Lgamma | Digamma | Pow | LowerPower)
    }

    /// The part of it that other functions of the same operand compute too, and which operand.
    pub fn core(self) -> Option<(Core, usize)> {
        Some(match self {
            Self::Softplus | Self::Sigmoid | Self::SigmoidSlope => (Core::Decay, 0),
            Self::Log | Self::Pow | Self::Lgamma => (Core::Logarithm, 0),
            Self::Xlogy | Self::Digamma => (Core::Logarithm, 1),
            Self::Sin | Self::Cos => (Core::Angle, 0),
            _ => return None,
        })
    }
}

/// The work that several functions of one number have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Core {
    /// `exp(-|x|)`.
    Decay,
    Logarithm,
    /// The reduction to a quarter turn, and both polynomials.
    Angle,
}
